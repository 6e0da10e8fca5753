//go:build !purego

package ceiling

func init() {
	variants["avx2"] = Loops{loadAVX2, storeAVX2, addAVX2}
	variants["avx512"] = Loops{loadAVX512, storeAVX512, addAVX512}
}

func loadAVX2(buffer []byte, times int)
func storeAVX2(buffer []byte, times int)
func addAVX2(buffer []byte, times int)
func loadAVX512(buffer []byte, times int)
func storeAVX512(buffer []byte, times int)
func addAVX512(buffer []byte, times int)
