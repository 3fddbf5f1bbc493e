// main() is made of inlined operators, whose names are awkward to shorten.
#include <utility>

#define INLINE __attribute__((always_inline))

volatile unsigned long total;

struct sink {
	template <class T> INLINE void operator()(T pair)
	{
		total = total + pair.first;
	}

	template <class T> INLINE void operator<<(T pair)
	{
		total = total * pair.second;
	}

	INLINE void operator_count()
	{
		total = total ^ 5;
	}
};

int main()
{
	constexpr std::pair<unsigned int, unsigned long> pair(3, 7);
	sink into;
	into(pair);
	into << pair;
	into.operator_count();
}
