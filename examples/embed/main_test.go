package main

import (
	_ "embed"
	"strings"
	"testing"
)

//go:embed testdata/output.txt
var want string

func TestEveryForm(t *testing.T) {
	var got strings.Builder
	if err := run(t.Context(), &got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}
