// Package logs picks, from a container's log, the few lines that most probably say why it fails.
package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// MostLines is how many of a log's last lines are looked at.
	MostLines = 5000
	// longestLine is how much is kept of each end of a line.
	longestLine = 4096
)

// read returns the last lines of a log. Its memory does not depend on the log's size.
func read(log io.Reader) (lines []string, err error) {
	in := bufio.NewReaderSize(log, longestLine)
	for err == nil {
		var line string
		if line, err = readLine(in); line != "" || err == nil {
			lines = append(lines, line)
		}
		if len(lines) == 2*MostLines {
			lines = append(lines[:0], lines[MostLines:]...)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return lines[max(len(lines)-MostLines, 0):], err
}

// readLine keeps both ends of a long line, since a program may print its error right after output that has no line break.
func readLine(in *bufio.Reader) (string, error) {
	part, err := in.ReadSlice('\n')
	head := string(part)
	var tail []byte
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = in.ReadSlice('\n')
		if tail = append(tail, part...); len(tail) > longestLine {
			tail = append(tail[:0], tail[len(tail)-longestLine:]...)
		}
	}
	if len(tail) == longestLine {
		head += " ... "
	}
	return strings.TrimRight(head+string(bytes.TrimRight(tail, "\r\n")), "\r\n"), err
}

// colours matches the escape sequences with which programs colour their output.
var colours = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// clean returns a line as a terminal would show it. Of one that is mostly binary, it returns the text at its end, if there is any.
func clean(line string) (text string, binary bool) {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	odd, afterOdd := 0, 0
	for i, r := range line {
		if r == utf8.RuneError || unicode.IsControl(r) && r != '\t' && r != '\r' {
			_, size := utf8.DecodeRuneInString(line[i:])
			odd, afterOdd = odd+1, i+size
		}
	}
	const oddShare, shortestText = 6, 16
	if odd*oddShare <= len(line) {
		// A progress bar overwrites its line.
		return strings.TrimRightFunc(line[strings.LastIndexByte(line, '\r')+1:], unicode.IsSpace), false
	}
	if rest := strings.TrimSpace(line[afterOdd:]); len(rest) >= shortestText && strings.Contains(rest, " ") {
		return rest, true
	}
	return "", true
}
