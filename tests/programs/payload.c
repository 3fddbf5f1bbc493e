// Compiled for BPF in either byte order, this gives a payload in .data and its type in .BTF.
enum state {
	IDLE,
	BUSY = 7,
};

typedef unsigned long long u64;

struct event {
	u64 ktime;
	int cpu;
	signed small : 3;
	unsigned wide : 17;
	_Bool flag;
	enum state state, unnamed;
	char comm[8];
	short grid[2][2];
	struct {
		long long delta;
		void *where;
	} inner;
	union {
		unsigned char byte;
	};
	double ratio;
} __attribute__((packed)) payload = {
	18000000000000000001ULL, -2,	-3,  70000, 1, BUSY, 9, "a\033b", {{1, -1}, {2, 3}},
	{-5, (void *)0x1000},	 {200}, 0.5,
};
