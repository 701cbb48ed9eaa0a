package evidence

import (
	"fmt"
	"slices"
	"strings"
)

// The diff is made here, and not by a library or by package review. Those may come to choose other lines,
// and every folder that was ever made would then fail its check.
const (
	contextLines = 3
	maxDiffLines = 2000
	// maxCells bounds the search for common lines. Past it the diff is still right, and only longer than it need be.
	maxCells = 4 << 20
)

// diff is the start of a diff. Each line starts with +, - or a space, or with @ where lines were passed over.
type diff struct {
	Lines []string
	// More counts the lines that did not fit.
	More int
}

// linesOf marks a last line that has no line feed, so that the change of that alone still shows.
func linesOf(file []byte) []string {
	lines := strings.Split(string(file), "\n")
	last := len(lines) - 1
	if lines[last] == "" {
		return lines[:last]
	}
	lines[last] += " [no line feed]"
	return lines
}

// diffLines shows each change with so many lines around it. With none, it also gives no line numbers.
func diffLines(before, after []string, around int) diff {
	all := align(before, after)
	isChange := func(line string) bool { return line[0] != ' ' }
	var lines []string
	number, skipped := 1, true
	for i, line := range all {
		shown := slices.ContainsFunc(all[max(0, i-around):min(len(all), i+around+1)], isChange)
		if shown && skipped && around > 0 {
			lines = append(lines, fmt.Sprintf("@ line %d", number))
		}
		if skipped = !shown; shown {
			lines = append(lines, line)
		}
		if line[0] != '-' {
			number++
		}
	}
	kept := min(len(lines), maxDiffLines)
	return diff{lines[:kept], len(lines) - kept}
}

// align returns every line of both sides, with its mark.
func align(before, after []string) []string {
	shortest, head, tail := min(len(before), len(after)), 0, 0
	for head < shortest && before[head] == after[head] {
		head++
	}
	for head+tail < shortest && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	middle := alignMiddle(before[head:len(before)-tail], after[head:len(after)-tail])
	return slices.Concat(marked(" ", before[:head]), middle, marked(" ", before[len(before)-tail:]))
}

// alignMiddle keeps a longest common subsequence.
func alignMiddle(before, after []string) (lines []string) {
	width, i, j := len(after)+1, 0, 0
	if int64(len(before))*int64(len(after)) <= maxCells {
		common := commonLengths(before, after)
		for i < len(before) && j < len(after) {
			switch {
			case before[i] == after[j]:
				lines, i, j = append(lines, " "+before[i]), i+1, j+1
			case common[(i+1)*width+j] >= common[i*width+j+1]:
				lines, i = append(lines, "-"+before[i]), i+1
			default:
				lines, j = append(lines, "+"+after[j]), j+1
			}
		}
	}
	return slices.Concat(lines, marked("-", before[i:]), marked("+", after[j:]))
}

// commonLengths has a row for each i, and in that how many lines before[i:] and each after[j:] have in common.
func commonLengths(before, after []string) []int32 {
	width := len(after) + 1
	common := make([]int32, (len(before)+1)*width)
	for i, was := range slices.Backward(before) {
		for j, is := range slices.Backward(after) {
			if was == is {
				common[i*width+j] = common[(i+1)*width+j+1] + 1
			} else {
				common[i*width+j] = max(common[(i+1)*width+j], common[i*width+j+1])
			}
		}
	}
	return common
}

func marked(mark string, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = mark + line
	}
	return out
}
