//go:build !linux && !darwin && !freebsd && !windows

package spill

// measureRoom knows nothing here, so writes go on until the system refuses one.
func measureRoom(string) room { return room{} }
