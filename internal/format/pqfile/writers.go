package pqfile

import (
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weft/weft/expr"
)

// faults are the ways in which a writer's statistics of a leaf may be wrong.
type faults struct {
	// bounds are wrong everywhere. merged ones are wrong only for a row group whose pages have different bounds:
	// one that has several, and no dictionary.
	bounds, merged bool
	// loose says that bounds hold, but need not be values.
	loose bool
	// enums says that bounds are loose too where there is a dictionary and no bloom filter, as only enums have.
	enums bool
	// fewNulls and manyNulls say to which side the count of NULL may err.
	fewNulls, manyNulls bool
}

// faultsOf knows the writers' faults. coded says that the leaf was written from an Arrow dictionary.
func faultsOf(writer *metadata.AppVersion, column *schema.Column, kind expr.Kind, coded bool) (f faults) {
	physical, order := column.PhysicalType(), column.SortOrder()
	switch app := writer.App; {
	case strings.HasPrefix(app, "polars"), strings.HasPrefix(app, "arrow2"):
		// Polars merges its pages' bounds by the order of the physical type, leaves out pages that have a NaN,
		// and has put texts after their own extensions. Its files do not tell its version.
		isNumber := physical == parquet.Types.Int32 || physical == parquet.Types.Int64
		f.merged = kind != expr.Bool && (!isNumber || order != schema.SortSIGNED)
		// Each page that uses a dictionary gets the whole row group's bounds and count of NULL, and those counts
		// are then added up. The bounds of an enum are those of all its categories.
		f.manyNulls, f.fewNulls, f.loose = true, len(column.ColumnPath()) > 1 || coded, coded
	case strings.HasPrefix(app, "parquet-cpp") && coded && writer.Version.Major < 12:
		// These looked only at a column's first dictionary, or at its values in place of the rows.
		f.bounds, f.fewNulls, f.manyNulls = true, true, true
	case app == "duckdb":
		f.enums = kind == expr.Text
	case app == "parquet-go" && physical == parquet.Types.ByteArray:
		// arrow-go takes an empty text for a missing bound, and then leaves out a batch or a whole page.
		f.bounds = true
	}
	f.bounds = f.bounds || !writer.HasCorrectStatistics(physical, column.LogicalType(), metadata.EncodedStatistics{}, order)
	return f
}
