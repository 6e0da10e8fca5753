# api/ records what users may depend on: the Go API, the C header and the commands' flags. These need only Go.

.PHONY: check-api record-api

# Fails on an incompatible change, and on an addition that is not recorded.
check-api:
	go run ./tools/apicheck

# Records additions, and refuses incompatible changes.
record-api:
	go run ./tools/apicheck -record
