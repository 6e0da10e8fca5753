package csvread

import "maps"

// WithText returns options under which some more columns are kept as they are written.
func (o *Options) WithText(names []string) Options {
	changed := *o
	changed.types = map[string]kind{}
	maps.Copy(changed.types, o.types)
	for _, name := range names {
		changed.types[name] = textKind
	}
	return changed
}
