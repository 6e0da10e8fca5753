// Package forms has the encodings of the instructions that the run-time compiler uses. go generate learns them from
// the assemblers, so no opcode here was typed by hand.
package forms
