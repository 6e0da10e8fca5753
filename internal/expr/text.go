package expr

import (
	"strings"
	"unicode/utf8"
)

// pattern is a LIKE pattern, cut at each %. Taking the first place where each piece fits is never wrong,
// so matching does not backtrack.
type pattern struct {
	pieces []string
	wild   bool // some piece has an _
}

func (p *pattern) compile(text string) {
	p.pieces, p.wild = p.pieces[:0], strings.Contains(text, "_")
	for more := true; more; {
		var piece string
		piece, text, more = strings.Cut(text, "%")
		p.pieces = append(p.pieces, piece)
	}
}

func (p *pattern) matches(s string) bool {
	last := len(p.pieces) - 1
	s, ok := p.cutPrefix(s, p.pieces[0])
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = p.cutSuffix(s, p.pieces[last])
	for i := 1; ok && i < last; i++ {
		s, ok = p.cutThrough(s, p.pieces[i])
	}
	return ok
}

func (p *pattern) cutPrefix(s, piece string) (string, bool) {
	if !p.wild {
		return strings.CutPrefix(s, piece)
	}
	for i := range len(piece) {
		size := 1
		if s == "" || piece[i] != '_' && piece[i] != s[0] {
			return "", false
		} else if piece[i] == '_' {
			_, size = utf8.DecodeRuneInString(s)
		}
		s = s[size:]
	}
	return s, true
}

func (p *pattern) cutSuffix(s, piece string) (string, bool) {
	if !p.wild {
		return strings.CutSuffix(s, piece)
	}
	for i := len(piece) - 1; i >= 0; i-- {
		size := 1
		if s == "" || piece[i] != '_' && piece[i] != s[len(s)-1] {
			return "", false
		} else if piece[i] == '_' {
			_, size = utf8.DecodeLastRuneInString(s)
		}
		s = s[:len(s)-size]
	}
	return s, true
}

// cutThrough returns what follows the first occurrence of piece.
func (p *pattern) cutThrough(s, piece string) (string, bool) {
	head, _, wild := strings.Cut(piece, "_")
	if !wild {
		_, after, found := strings.Cut(s, piece)
		return after, found
	}
	for len(s) >= len(piece) {
		i := strings.Index(s, head)
		if i < 0 {
			break
		}
		if after, ok := p.cutPrefix(s[i:], piece); ok {
			return after, true
		}
		_, size := utf8.DecodeRuneInString(s[i:])
		s = s[i+size:]
	}
	return "", false
}

// mapRunes differs from strings.Map in keeping bytes that are not UTF-8, and in sharing one allocation among many texts.
func (e *Evaluator) mapRunes(s string, change func(rune) rune) string {
	first := strings.IndexFunc(s, func(r rune) bool { return change(r) != r })
	if first < 0 {
		return s
	}
	changed := append(e.scratch[:0], s[:first]...)
	for s = s[first:]; s != ""; {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError {
			changed = append(changed, s[:size]...)
		} else {
			changed = utf8.AppendRune(changed, change(r))
		}
		s = s[size:]
	}
	e.scratch = changed
	return e.keep(changed)
}

// keep copies a new text into a block that it shares with many others.
func (e *Evaluator) keep(text []byte) string {
	const blockBytes = 32 << 10
	if len(text) > blockBytes/8 {
		return string(text)
	}
	if e.text.Cap()-e.text.Len() < len(text) {
		e.text.Reset()
		e.text.Grow(blockBytes)
	}
	start := e.text.Len()
	e.text.Write(text)
	return e.text.String()[start:]
}
