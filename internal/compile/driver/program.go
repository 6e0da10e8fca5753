package driver

import "github.com/weft/weft/internal/compile/cover"

// Program is kernels over pairs, with those that compute their operands once a row. It never changes.
type Program struct {
	*cover.Program
	// Build computes the program's Vectors, and Probe its Scalars.
	Build, Probe *cover.Hoist
	// OverLists gives the kernels for a list of pairs. Each of their Vectors is one of this program's Vectors or Scalars.
	OverLists   func() *cover.Program
	Accelerator cover.Accelerator
}

// Runner runs a Program. One goroutine at a time uses it.
type Runner struct {
	Program *Program
	machine *cover.Machine
	build   *cover.Hoister
	probe   *cover.Hoister
	scalars []cover.Array
}

// Ready takes up a program, and computes its scalars for some probe rows. Run numbers those from 0.
func (r *Runner) Ready(p *Program, probe cover.Source, first, rows int) {
	if r.Program != p {
		// The build side's vectors are computed once, and under a lock.
		*r = Runner{Program: p, build: p.Build.NewHoister()}
		r.machine, r.probe = p.NewMachine().Accelerated(p.Accelerator), p.Probe.NewHoister().Accelerated(p.Accelerator)
	}
	r.scalars = p.Probe.Arrays(r.scalars, rows)
	r.probe.Run(probe, first, rows, r.scalars, 0)
}

// Vectors computes the program's vectors for some build rows. It reuses old arrays where they are large enough.
func (r *Runner) Vectors(old []cover.Array, build cover.Source, first, rows int) []cover.Array {
	vectors := r.Program.Build.Arrays(old, rows)
	r.build.Run(build, first, rows, vectors, 0)
	return vectors
}

// Scalars returns what Ready has computed.
func (r *Runner) Scalars() []cover.Array { return r.scalars }

// Bind supplies the vectors.
func (r *Runner) Bind(vectors []cover.Array) { r.machine.Bind(vectors, r.scalars) }

// Unbind lets go of the vectors.
func (r *Runner) Unbind() {
	if r.machine != nil {
		r.machine.Unbind()
	}
}

// TileLanes is the number of lanes for which a run stays in the first cache.
func (r *Runner) TileLanes() int { return r.machine.TileLanes() }

// Run evaluates each probe row rows[i] against so many lanes of the vectors, from starts[i] on.
func (r *Runner) Run(rows, starts []uint32, lanes int) { r.machine.Run(rows, starts, lanes) }

// Result is a root's value in the last run, row after row. It is nil for the zero Root.
func (r *Runner) Result(root Root) cover.Array {
	if root == 0 {
		return nil
	}
	return r.machine.Result(int(root) - 1)
}
