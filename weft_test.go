package weft_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
)

func TestLeavingALoopFreesTheJoin(t *testing.T) {
	h := newWatchfulHost(t)
	input := h.batches(t, 20, 1000)
	before := h.allocator.CurrentAlloc()
	batches := weft.Batches(t.Context(), readerOf(counting, input...), readerOf(counting, input...), weft.JoinOptions{On: "true"}, h.options()...)
	for _, err := range batches {
		if err != nil || h.reserved.Load() == 0 {
			t.Errorf("got %v, with %d bytes reserved", err, h.reserved.Load())
		}
		break
	}
	if left := h.allocator.CurrentAlloc() - before; left != 0 || h.reserved.Load() != 0 {
		t.Errorf("%d bytes are still allocated, and %d reserved", left, h.reserved.Load())
	}
	if err := eachBatch(batches, ignore); err == nil || !strings.Contains(err.Error(), "only once") {
		t.Errorf("a second loop gives %v", err)
	}
}

func TestAProgramThatJoinsLinksLittleElse(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./examples/embed").Output()
	if err != nil || !strings.Contains(string(listed), "weft/operators/join\n") {
		t.Fatalf("go list gives %v: %s", err, listed)
	}
	for _, path := range strings.Fields(string(listed)) {
		for _, unwanted := range strings.Fields("parquet pqfile thrift gen avo jennifer grpc protobuf v18/arrow/compute cobra http") {
			if strings.Contains(path+"/", "/"+unwanted+"/") {
				t.Errorf("it links %s", path)
			}
		}
	}
}

func TestAProbeGivesRowNumbers(t *testing.T) {
	h := newWatchfulHost(t)
	input := h.batches(t, 3, 10)
	p, err := weft.Prepare(t.Context(), counting, readerOf(counting, input...), weft.JoinOptions{On: "l.v = r.v AND l.v % 10 = 7", RowNumbers: true}, h.options()...)
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	show := func(batch arrow.RecordBatch) error {
		got += fmt.Sprint(batch.Columns())
		return nil
	}
	err = errors.Join(eachBatch(p.Probe(t.Context(), input[2]), show), eachBatch(p.Probe(t.Context(), input[1]), show), p.Close())
	if err != nil || got != "[[7] [27]][[7] [17]]" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestOneReaderIsNotBothInputs(t *testing.T) {
	reader := readerOf(counting, newWatchfulHost(t).batches(t, 2, 10)...)
	err := eachBatch(weft.Batches(t.Context(), reader, reader, weft.JoinOptions{On: "l.v = r.v"}), ignore)
	if err == nil || !strings.Contains(err.Error(), "both inputs") {
		t.Errorf("got %v", err)
	}
}
