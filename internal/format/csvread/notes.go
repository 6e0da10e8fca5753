package csvread

import (
	"fmt"
	"slices"
	"strings"
)

// maxNotes is the most lines of title and notes that are passed over unasked.
const maxNotes = 50

// findHeader returns the row that is clearly the header below a title or notes, or else 0. A row that is skipped by
// mistake is lost in silence, so a doubtful file keeps its first row, and is refused if the others do not fit that.
func (s *sample) findHeader() (header int) {
	for row := 1; row < min(len(s.rows), maxNotes+1); row++ {
		if s.holdsNames(row) && s.isBelowNotes(row) {
			header = row
		}
	}
	return header
}

// holdsNames reports whether a row has no value but text, and years after its first cell.
func (s *sample) holdsNames(row int) bool {
	for i, cell := range s.rows[row].cells {
		isYear := i > 0 && len(cell) == 4 && digits(cell) == 4
		if isNullMarker(cell) && cell != "-" || s.options.isValue(cell) && !isYear {
			return false
		}
	}
	return !s.rows[row].broken
}

// namesOfValues returns the texts of a row below which stand only numbers, dates and the like.
func (s *sample) namesOfValues(row int) (names []string) {
	for column, name := range s.rows[row].cells {
		if s.options.isMissing(name) || s.options.isValue(name) {
			continue
		}
		values, texts := 0, 0
		for _, below := range s.rows[row+1:] {
			switch {
			case column >= len(below.cells) || s.options.isMissing(below.cells[column]):
			case s.options.isValue(below.cells[column]):
				values++
			default:
				texts++
			}
			if texts > 0 {
				break
			}
		}
		if values > 0 && texts == 0 {
			names = append(names, name)
		}
	}
	return names
}

// noteness is how clearly a row is a note, and not part of a table.
type noteness uint8

const (
	notNote   noteness = iota
	mayBeNote          // if the header is proved by the values below it
	clearNote
)

func (s *sample) isBelowNotes(row int) bool {
	header, notes := &s.rows[row], s.rows[:row]
	least, withNumbers := clearNote, 0
	for i := range notes {
		if least = min(least, s.noteness(&notes[i], header)); least == notNote {
			return false
		}
		if !isComment(&notes[i]) && slices.ContainsFunc(notes[i].cells, isNumeral) {
			withNumbers++
		}
	}
	// Several rows with numbers are a table of their own.
	agreeing, others := s.fit(row)
	if withNumbers > 1 || others > 0 && others >= agreeing {
		return false
	}
	// One stray word among a column's values must not make a header of its row, below a row that may be the real one.
	proofs := len(s.namesOfValues(row))
	if proofs > 1 || proofs == 1 && !mayBeHeader(&notes[row-1], header) {
		return true
	}
	// A table of texts proves nothing. It might be one column of values such as "Ng, Ann", below its name.
	titled := isTitle(&notes[0]) || len(header.cells) > 2 || s.delimiter == "\t"
	tabular := !header.padded() && (agreeing > row || header.afterBlank || isComment(&notes[0]))
	signs := 0
	for _, sign := range []bool{header.afterBlank, titled, tabular} {
		if sign {
			signs++
		}
	}
	return least == clearNote && signs >= 2
}

func (s *sample) noteness(note, header *sampleRow) noteness {
	width := len(header.cells)
	prose := note.padded() && !header.padded()
	switch {
	case width == 1:
		if isComment(note) || isTitle(note) && header.afterBlank {
			return mayBeNote
		}
	case len(note.cells) == 1, isComment(note) && len(note.cells) != width:
		return clearNote
	case slices.Contains(header.cells, note.cells[0]) && note.cells[0] != "", s.options.isValue(note.cells[0]):
		// It is an earlier header, or a row of values.
	case prose && (len(note.cells) != width || header.afterBlank || isComment(note)):
		return clearNote
	case prose, len(note.cells) < width, strings.HasSuffix(note.cells[0], ":"):
		return mayBeNote
	case len(note.cells) == width && slices.Contains(note.cells[1:], "") && !slices.Contains(header.cells, ""):
		return mayBeNote // It names groups of columns.
	}
	return notNote
}

// mayBeHeader reports whether a row could as well name the columns of the one right below it.
func mayBeHeader(row, below *sampleRow) bool {
	isPhrase := func(cell string) bool { return strings.ContainsAny(cell, " :") || isNumeral(cell) }
	return !below.afterBlank && len(row.cells) > 1 && row.count == len(below.cells) && !isComment(row) &&
		(!row.padded() || !slices.ContainsFunc(row.cells, isPhrase)) && !strings.HasSuffix(row.cells[0], ":")
}

func isComment(row *sampleRow) bool { return strings.HasPrefix(row.cells[0], "#") }

func isTitle(row *sampleRow) bool {
	return isComment(row) || row.padded() || strings.ContainsAny(row.cells[0], " :")
}

func isNumeral(text string) bool {
	_, ok := parseNumber(text, 0)
	return ok
}

// checkSecondHeader refuses a row of names or units below the header, which would become a row of values.
func (s *sample) checkSecondHeader() error {
	second := s.header + 1
	if s.options.header != "" || s.options.skipGiven || second >= len(s.rows) || !s.holdsNames(second) {
		return nil
	}
	names := s.namesOfValues(second)
	if slices.Sort(names); len(slices.Compact(names)) < 2 || !s.rows[second].fitsBelow(&s.rows[s.header]) {
		return nil
	}
	line := s.rows[second].line
	return fmt.Errorf("line %d looks like a second header, of names or units: pass --csv-skip %d to take the names from it, "+
		"or --csv-header yes if it is a row of values", line, line-1)
}
