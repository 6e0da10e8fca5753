//go:build unix

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/weft/weft"
)

// process returns the command, and what will hold its standard error.
func process(t *testing.T, line string) (*exec.Cmd, *bytes.Buffer) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), self, strings.Fields(line)...)
	command.Env, command.Stderr = append(os.Environ(), asCommand+"=1"), &stderr
	return command, &stderr
}

// rows is more CSV than a pipe holds, and than the choice of types reads.
var rows = strings.Repeat("1234567\n", 1<<18)

// startOnOpenPipe returns once the command is reading rows from a pipe that never ends.
func startOnOpenPipe(t *testing.T, command *exec.Cmd) {
	stdin, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(stdin, "v\n"+rows) // The command may end before it has read them all.
}

func TestASignalLeavesNothingBehind(t *testing.T) {
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if signal.Ignored(sent) {
			t.Logf("not sending %s, which this process ignores and the command would too", sent)
			continue
		}
		inSampleFolder(t)
		command, stderr := process(t, "join - r.csv --on l.v>r.v -o older.csv")
		startOnOpenPipe(t, command)
		if err := command.Process.Signal(sent); err != nil {
			t.Fatal(err)
		}
		if err := command.Wait(); command.ProcessState.ExitCode() != exitSignal+int(sent) || stderr.Len() > 0 {
			t.Errorf("%s: %v: %s", sent, err, stderr)
		}
		expectNoOutputFile(t)
	}
}

func TestAKillLeavesNothingBehind(t *testing.T) {
	inSampleFolder(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has files without a name")
	}
	command, _ := process(t, "split - --into older.csv --where true --into new.parquet --where true")
	startOnOpenPipe(t, command)
	if err := command.Process.Kill(); err != nil || command.Wait() == nil {
		t.Fatalf("it was not killed: %v", err)
	}
	expectNoOutputFile(t)
}

func TestStatsAreAddedToALogOnStandardError(t *testing.T) {
	inSampleFolder(t)
	command, _ := process(t, "scan r.csv --discard --stats /dev/stderr")
	command.Stderr = opened(t, "older.csv", os.O_WRONLY|os.O_APPEND)
	if err := command.Run(); err != nil || !strings.HasPrefix(contentOf(t, "older.csv"), `older{ "isa"`) {
		t.Errorf("%v, and the log holds %s", err, contentOf(t, "older.csv"))
	}
}

func TestStatsCountTheKernelsCompiledForAScan(t *testing.T) {
	if runtime.GOOS != "linux" || len(weft.ISAs()) == 1 {
		t.Skip("nothing is compiled at run time here")
	}
	inSampleFolder(t)
	for mode, none := range map[string]bool{"always": false, "off": true} {
		t.Setenv("WEFT_JIT", mode)
		command, stderr := process(t, "scan r.csv --where v*v+3*v>abs(v-7) --discard --stats stats.json")
		if err := command.Run(); err != nil {
			t.Fatalf("%v: %s", err, stderr)
		}
		text, err := os.ReadFile("stats.json")
		var got stats
		if err = cmp.Or(err, json.Unmarshal(text, &got)); err != nil || (got.CompiledKernels == 0) != none {
			t.Errorf("WEFT_JIT=%s: %v, with %s", mode, err, text)
		}
	}
}

func TestOnlyStandardOutputMayBeClosed(t *testing.T) {
	for _, err := range []error{&net.OpError{Op: "write", Err: syscall.EPIPE}, &fs.PathError{Op: "write", Path: "fifo", Err: syscall.EPIPE}} {
		if isClosedPipe(err) {
			t.Errorf("%v ends a run as a success", err)
		}
	}
}

func TestALimitEndsAnOpenPipe(t *testing.T) {
	inSampleFolder(t)
	command, stderr := process(t, "join - r.csv --on l.v>r.v --build right --select l.v --limit 2")
	var stdout bytes.Buffer
	command.Stdout = &stdout
	startOnOpenPipe(t, command)
	if err := command.Wait(); err != nil || stdout.String() != "v\n1234567\n1234567\n" {
		t.Errorf("%v: %s%s", err, &stdout, stderr)
	}
}

func TestAClosedPipeEndsTheRunQuietly(t *testing.T) {
	inSampleFolder(t)
	for _, format := range []string{"csv", "arrow", "table"} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		if err := reader.Close(); err != nil {
			t.Fatal(err)
		}
		command, stderr := process(t, "join l.csv r.csv --on true --format "+format)
		command.Stdout = writer
		if err := command.Run(); err != nil || stderr.Len() > 0 {
			t.Errorf("%s: %v: %s", format, err, stderr)
		}
		if err := writer.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
