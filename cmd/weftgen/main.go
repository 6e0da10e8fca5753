// Weftgen compiles a join predicate into fused kernels for scalar Go, AVX2, AVX-512 and NEON,
// in the package in whose folder it runs.
//
//	//go:generate go tool weftgen -name Near -left x:float64 -right x:float64 "abs(l.x - r.x) < 0.01"
package main

import (
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/weft/weft/gen"
	"github.com/weft/weft/internal/compile/fuse"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("weftgen: ")
	var p gen.Predicate
	flag.StringVar(&p.Name, "name", "", "the `name` of the variable to generate")
	flag.StringVar(&p.Left, "left", "", "the left `columns`, as in x:float64,y:float64")
	flag.StringVar(&p.Right, "right", "", "the right `columns`")
	flag.StringVar(&p.Package, "package", os.Getenv("GOPACKAGE"), "the `package`, which go generate supplies")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: weftgen -name NAME -left COLUMNS -right COLUMNS [--] PREDICATE")
		flag.PrintDefaults()
		fmt.Fprintln(os.Stderr, "types:", fuse.TypeNames)
	}
	if flag.Parse(); flag.NArg() != 1 || p.Name == "" || p.Package == "" {
		log.Print("needs -name, one predicate in quotes after the flags, and -package unless go generate runs it")
		flag.Usage()
		os.Exit(2)
	}
	p.Text = flag.Arg(0)
	notes, err := p.Write(".")
	if err != nil {
		log.Fatal(err)
	}
	for _, note := range notes {
		log.Print(note)
	}
}
