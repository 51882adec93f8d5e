package failure

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// Panic is the error that Catch makes of a panic.
type Panic struct {
	Value any
	// Stack is that of the goroutine that panicked, for a log.
	Stack string
}

func (p *Panic) Error() string {
	firstLine, _, _ := strings.Cut(fmt.Sprint(p.Value), "\n") // a panic that was passed on from another goroutine ends with its stack
	return fmt.Sprintf("internal error, please report it: %.300s", firstLine)
}

// Catch calls work, and returns a panic in it as a *Panic of the class Internal.
func Catch(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = Internal.Mark(&Panic{Value: value, Stack: string(debug.Stack())})
		}
	}()
	return work()
}
