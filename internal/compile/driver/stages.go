package driver

import (
	"fmt"
	"os"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/sqltext"
)

// printsStages reports whether WEFT_STAGES asks for each stage's result on standard error.
func printsStages() bool { return os.Getenv("WEFT_STAGES") == "1" }

func printHoisted(hoisted *lower.Hoisted, checked, onKeys *expr.Node) {
	if !printsStages() {
		return
	}
	var keys []string
	for _, number := range slices.Concat(expr.ColumnsOf(expr.Left, onKeys), expr.ColumnsOf(expr.Right, onKeys)) {
		key := hoisted.Keys[number]
		keys = append(keys, fmt.Sprintf("%s: %s", key.Expr, key.Expr.Type))
	}
	write(stage("checked", []string{checked.String()}) + stage("hoisted, with these keys", keys))
}

func (c *Compiler) printStages(over string, lowered, narrowed []*lane.Node, kernels func() []string) {
	if printsStages() {
		write(stage("lowered, over "+over, c.spell(lowered)) + stage("narrowed", c.spell(narrowed)) + stage("kernels", kernels()))
	}
}

// spell gives a line for each operation, as in "v3 = lt v1 v2". A whole formula could be exponentially long.
func (c *Compiler) spell(roots []*lane.Node) (lines []string) {
	names := map[*lane.Node]string{}
	lane.Walk(roots, (*lane.Node).Loaded, func(n *lane.Node) {
		names[n] = fmt.Sprint("v", len(names))
		text := n.Op.String()
		for _, arg := range n.Args {
			text += " " + names[arg]
		}
		if n.Loaded() {
			text = n.Format(c.Name)
		}
		if slices.Contains(roots, n) {
			text += "  (result)"
		}
		lines = append(lines, fmt.Sprintf("%s %s = %s", names[n], n.Type, text))
	})
	return lines
}

func stage(name string, lines []string) string {
	text := name + ":\n"
	for _, line := range lines {
		text += "  " + sqltext.Printable(line) + "\n"
	}
	return text
}

// write makes one call, so that goroutines do not mix their lines.
func write(text string) { _, _ = os.Stderr.WriteString(text) }
