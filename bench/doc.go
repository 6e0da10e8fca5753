// Package bench holds the Go benchmarks behind docs/performance.md. `make bench` runs them, and the race against
// other engines in race/. Then report/ turns the results into that page's tables.
//
// They release each batch when they are done with it, and so run under weft.WithRecycling, as the command does.
//
// WEFT_ISA picks the variant. The benchmarks' names suit benchstat:
//
//	go test -run '^$' -bench Kernel/family=compress -benchtime 50ms -count 10 ./bench >kernels.txt
//	benchstat kernels.txt
package bench
