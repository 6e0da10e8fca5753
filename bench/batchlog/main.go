// Batchlog runs one case of the batch log's benchmarks on generated rows, and prints its peak RSS and the bytes
// spilled. The benchmarks start it once for each figure, and print them all:
//
//	go test -run '^$' -bench . -benchtime 1x ./bench/batchlog
package main

import (
	"fmt"
	"log"
	"os"
	"strings"
)

func main() {
	if len(os.Args) != 3 || cases[os.Args[1]].read == nil || ways[os.Args[2]] == nil {
		log.Fatal("usage: batchlog CASE log|recompute|buffer")
	}
	c := cases[os.Args[1]]
	spilled, err := c.run(ways[os.Args[2]], c.generated())
	if err != nil {
		log.Fatal(err)
	}
	// getrusage would count the memory of the process that started this one.
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		log.Fatal(err)
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	if _, err := fmt.Sscan(peak, &kibibytes); err != nil {
		log.Fatal(err)
	}
	fmt.Println(kibibytes<<10, spilled)
}
