package folders

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/format/csvread"
	"github.com/weft/weft/internal/format/widen"
	"github.com/weft/weft/internal/sqltext"
)

// key is a name=value folder above a file.
type key struct {
	name, value string
	null        bool
}

// withKey adds the key that a folder's name gives, if it gives one.
func withKey(keys []key, folder string) []key {
	name, value, found := strings.Cut(folder, "=")
	if !found || name == "" {
		return keys
	}
	return append(slices.Clip(keys), key{decode(name), decode(value), value == "NULL" || value == "__HIVE_DEFAULT_PARTITION__"})
}

var escapes = sqltext.LazyPattern(`(%[0-9A-Fa-f]{2})+`)

// decode leaves alone a percent sign that does not start a character, as in 100% or 50%de.
func decode(text string) string {
	return escapes().ReplaceAllStringFunc(text, func(escaped string) string {
		if decoded, err := url.PathUnescape(escaped); err == nil && utf8.ValidString(decoded) {
			return decoded
		}
		return escaped
	})
}

// texts are the values of one key, by file.
type texts struct {
	name   string
	values []string
	null   []bool
}

// columnsOf makes a column of each key, in any case. A file that is not below a folder of that name has NULL.
func columnsOf(files []File) ([]widen.Constant, error) {
	var columns []texts
	for row, f := range files {
		for i, k := range f.keys {
			if !utf8.ValidString(k.name) || !utf8.ValidString(k.value) {
				return nil, fmt.Errorf("cannot read %q: the name of a name=value folder is not UTF-8", f.Path)
			}
			if slices.ContainsFunc(f.keys[:i], func(o key) bool { return strings.EqualFold(o.name, k.name) && o.value != k.value }) {
				return nil, fmt.Errorf("cannot read %s: its folders give the column %q two values", f.Path, k.name)
			}
			place := slices.IndexFunc(columns, func(c texts) bool { return strings.EqualFold(c.name, k.name) })
			if place < 0 {
				place = len(columns)
				columns = append(columns, texts{k.name, make([]string, len(files)), slices.Repeat([]bool{true}, len(files))})
			}
			columns[place].values[row], columns[place].null[row] = k.value, k.null
		}
	}
	constants := make([]widen.Constant, len(columns))
	for i, c := range columns {
		var err error
		if constants[i], err = c.typed(); err != nil {
			return nil, fmt.Errorf("cannot read the folders %s=: %w", c.name, err)
		}
	}
	return constants, nil
}

func (t texts) typed() (widen.Constant, error) {
	field, values, err := csvread.TypedColumn(t.values, t.null)
	if err != nil {
		return widen.Constant{}, err
	}
	defer values.Release()
	field.Name = t.name
	if reason, marked := field.Metadata.GetValue(expr.UnorderedKey); marked {
		field.Metadata = arrow.NewMetadata([]string{expr.UnorderedKey}, []string{"among the folders " + t.name + "=, " + reason})
	}
	return widen.NewConstant(field, values)
}
