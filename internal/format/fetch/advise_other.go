//go:build !linux

package fetch

import "os"

const canAdvise = false

func advise(*os.File, Range) {}
