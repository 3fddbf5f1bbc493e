# Folds the output of `perf script` into stacks, doing no more than that job needs.
use strict;
use warnings;

my (%periods, @frames, $comm, $period);
while (<STDIN>) {
	if (/^\t *\w+ (.+?)(?:\+0x\w+)? \([^(]*\)$/) {
		push @frames, $1;
	} elsif (/^(\S.*?) +\d+ .*?: +(\d+) /) {
		($comm, $period) = ($1, $2);
	} elsif (/^$/) {
		$periods{join ';', $comm, reverse @frames} += $period;
		@frames = ();
	}
}
print "$_ $periods{$_}\n" for sort keys %periods;
