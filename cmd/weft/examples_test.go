//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// exampleFiles makes the inputs that the examples name.
const exampleFiles = `
parquet() { printf "$2" | weft scan - -o "$1"; }
mkdir exports logs
parquet cities.parquet "id,name,lat,lon,population\n1,L'Aquila,42.35,13.4,70000\n2,Roma,41.9,12.5,2800000\n"
parquet events.parquet 'ip\n7\n'
parquet orders.parquet 'price\n7\n'
parquet trades.parquet 'symbol,ts,at,shares\nA,7,2024-01-01 09:00:00,5\n'
parquet quotes.parquet 'symbol,ts\nA,5\n'
parquet logs/2024-06.parquet 'day\n2024-06-02\n'
printf 'first,last\n1,9\n' >ranges.csv
printf 'low,high\n1,5\n' | tee bands.csv prices.csv exports/a.csv >exports/b.csv
printf 'most\n5\n' >limits.csv
printf 'Readings\nof June\nvalue\n7\n' | gzip >readings.csv.gz
printf 'total,paid\n2000,\n5,2024-06-02\n' | gzip >orders.csv.gz
`

func TestTheExamplesInTheHelpRun(t *testing.T) {
	for _, tool := range []string{"bash", "gzip"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip(err)
		}
	}
	home := commandHome(t)
	run := func(script string) {
		t.Helper()
		if output, err := shell(t, home, script).CombinedOutput(); err != nil {
			t.Errorf("%s\n%v: %s", script, err, output)
		}
	}
	run(exampleFiles)
	root := rootCommand()
	for _, command := range append(root.Commands(), root) {
		if command.Example == "" {
			t.Errorf("the help of %s has no example", command.Name())
		}
		run(command.Example)
	}
}

// commandHome returns a new folder in which this program is weft.
func commandHome(t *testing.T) string {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	if err := os.Symlink(self, filepath.Join(home, "weft")); err != nil {
		t.Fatal(err)
	}
	return home
}

// shell runs a script in such a folder, and stops at its first failure.
func shell(t *testing.T, home, script string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), "bash", "-e", "-o", "pipefail", "-c", script)
	command.Dir = home
	command.Env = []string{
		asCommand + "=1", "HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0", // The detector would add a second to each command.
	}
	return command
}
