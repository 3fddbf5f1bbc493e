// Spends its time in calls that are inlined two deep.
package main

import "os"

func scramble(value int) int { return value*2654435761 ^ value>>7 }

func mix(total, value int) int { return total + scramble(value)%1009 }

//go:noinline
func spin(rounds int) (total int) {
	for i := 0; i < rounds; i++ {
		total = mix(total, i)
	}
	return
}

func main() {
	os.Exit(spin(100000000*len(os.Args)) & 0)
}
