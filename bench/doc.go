// Package bench holds microbenchmarks of each family of kernels, for each variant that the CPU can run.
// Their names suit benchstat:
//
//	go test -run '^$' -bench . -count 10 ./bench >kernels.txt
//	benchstat -col /isa kernels.txt
package bench
