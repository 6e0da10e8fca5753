package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

// lostLines judges a record in which each line is one promise.
func lostLines(recorded, current string) (lost []string, _ error) {
	kept := slices.Collect(strings.Lines(current))
	for line := range strings.Lines(recorded) {
		if !slices.Contains(kept, line) {
			lost = append(lost, strings.TrimSpace(line)+": removed")
		}
	}
	return lost, nil
}

var (
	declaration = regexp.MustCompile(`(?m)^(?:WEFT_API|typedef) [^;]*;|\bWEFT_\w+ = \d+`)
	subcommand  = regexp.MustCompile(`(?m)^  ([a-z-]+) {2,}[A-Z]`)
	longFlag    = regexp.MustCompile(`(?m)^  (?:-\w, | {4})(--[\w-]+)`)
	plainFlag   = regexp.MustCompile(`(?m)^  (-\w+)`)
)

// describeHeader lists the C library's functions, types and constants.
func describeHeader() (string, error) {
	header, err := os.ReadFile("capi/weft.h")
	var text strings.Builder
	for _, found := range declaration.FindAllString(string(header), -1) {
		fmt.Fprintln(&text, strings.Join(strings.Fields(found), " "))
	}
	return text.String(), err
}

// describeCommands lists the flags that the commands' help shows.
func describeCommands() (string, error) {
	help := func(command string) (string, error) {
		out, err := exec.Command("go", strings.Fields("run ./cmd/"+command+" --help")...).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%s --help: %w\n%s", command, err, out)
		}
		return string(out), err
	}
	var lines []string
	for commands := []string{"weft", "weftgen"}; len(commands) > 0; commands = commands[1:] {
		command := commands[0]
		text, err := help(command)
		if err != nil {
			return "", err
		}
		if _, list, found := strings.Cut(text, "Available Commands:"); found {
			for _, match := range subcommand.FindAllStringSubmatch(list, -1) {
				commands = append(commands, command+" "+match[1])
			}
		}
		for _, match := range append(longFlag.FindAllStringSubmatch(text, -1), plainFlag.FindAllStringSubmatch(text, -1)...) {
			lines = append(lines, command+" "+match[1]+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), nil
}
