// An addition to callers.go, for Go 1.18 and later.
package main

//go:noinline
func generic[T any](value T) T {
	report("generic")
	return value
}

func init() { more = append(more, func() { generic(1) }) }
