// Before each write to /dev/null it prints the data and its own callers, as the runtime gives them.
package main

import (
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

var null, _ = os.OpenFile("/dev/null", os.O_WRONLY, 0)

//go:noinline
func report(label string) {
	places := make([]uintptr, 256)
	frames := runtime.CallersFrames(places[:runtime.Callers(2, places)])
	text := label
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		text += "\t" + frame.Function + " " + frame.File + ":" + strconv.Itoa(frame.Line)
	}
	os.Stdout.WriteString(text + "\n")
	syscall.Write(int(null.Fd()), []byte(label))
}

func innerInline() { report("inlined") }

func outerInline() { innerInline() }

//go:noinline
func recurse(depth int) {
	if depth == 0 {
		report("deep")
		return
	}
	recurse(depth - 1)
}

type till struct{ drawer, coins int }

// Called through an interface, it gets a wrapper that takes a pointer.
func (t till) Close() error {
	report("method")
	return nil
}

var closer io.Closer = till{1, 2}
var nowhere *till

//go:noinline
func crash() {
	defer func() {
		recover()
		report("panic")
	}()
	null.Fd()
	nowhere.coins++
}

func inGoroutine(done chan bool) {
	report("goroutine")
	done <- true
}

var more []func()

func main() {
	report("plain")
	outerInline()
	recurse(100)
	closer.Close()
	crash()
	done := make(chan bool)
	go inGoroutine(done)
	<-done
	for _, function := range more {
		function()
	}
}
