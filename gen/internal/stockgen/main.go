// Stockgen writes weft's own kernels into the module's root, which is its working folder.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/weft/weft/gen/internal/compiler"
)

func main() {
	log.SetFlags(0)
	files, err := compiler.Stock()
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(path, files[path], 0o644); err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%-18s %5d KiB\n", path, len(files[path])>>10)
	}
}
