package spill

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/output"
)

func (s *Spill) writeBuild(table *gather.Table, bucketOf []int32) error {
	side := s.run.Build
	rows, counts := s.byBucket(0, bucketOf)
	return s.write(output.NewAssembler(s.run), side, len(rows), counts, output.Pick(table, s.schemas[side].NumFields(), rows))
}

// writeProbe writes row first+i of a table to the bucket next[i], with what it carries.
func (s *Spill) writeProbe(a *output.Assembler, table *gather.Table, first int, next []int32, carry func([]uint32) output.Part) error {
	side := s.run.Probe
	rows, counts := s.byBucket(first, next)
	if len(rows) == 0 {
		return nil
	}
	parts := []output.Part{output.Pick(table, s.join.Schemas[side].NumFields(), rows)}
	if len(s.carried) > 0 {
		parts = append(parts, carry(rows))
	}
	return s.write(a, side, len(rows), counts, parts...)
}

// write gives each bucket in turn its count of the parts' rows.
// Gathering for all buckets at once reads each column while it is in cache.
func (s *Spill) write(a *output.Assembler, side expr.Side, rows int, counts []int64, parts ...output.Part) error {
	to := 0
	return a.Batches(s.ctx, s.schemas[side], rows, parts, s.chunkBytes/8, func(batch arrow.RecordBatch) error {
		for first := int64(0); first < batch.NumRows(); {
			for counts[to] == 0 {
				to++
			}
			count := min(counts[to], batch.NumRows()-first)
			err := release.After(batch.NewSlice(first, first+count), func(slice arrow.RecordBatch) error {
				pieces, err := s.files[side].Append(slice)
				s.buckets[to].add(side, pieces)
				return err
			})
			if err != nil {
				return err
			}
			first, counts[to] = first+count, counts[to]-count
		}
		return nil
	})
}

// byBucket lists the rows from first on in the order of their buckets, and counts each bucket's.
// Rows of one bucket keep their order.
func (s *Spill) byBucket(first int, bucketOf []int32) (rows []uint32, counts []int64) {
	counts = make([]int64, len(s.buckets))
	for _, to := range bucketOf {
		if to != nowhere {
			counts[to]++
		}
	}
	next, total := make([]int64, len(counts)), int64(0)
	for to, count := range counts {
		next[to], total = total, total+count
	}
	rows = make([]uint32, total)
	for i, to := range bucketOf {
		if to != nowhere {
			rows[next[to]] = uint32(first + i)
			next[to]++
		}
	}
	return rows, counts
}
