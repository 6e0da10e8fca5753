package release

// Unless calls free if *done is still zero. It is deferred by a function that sets done once it can no longer fail or panic.
func Unless[T comparable](done *T, free func()) {
	var unset T
	if *done == unset {
		free()
	}
}
