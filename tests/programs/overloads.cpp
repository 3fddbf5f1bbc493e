// Two overloads, and two instances of a template.
#define APART __attribute__((noinline))

volatile double total;

APART void work(int amount)
{
	total = total + amount;
}

APART void work(double amount)
{
	total = total * amount;
}

template <class T, class U> struct box {
	APART static void fill(T value)
	{
		total = total - value;
	}
};

int main(int count, char **)
{
	work(count);
	work(count * 1.5);
	box<int, box<char, long>>::fill(count);
	box<float, int>::fill(count * 2.5f);
}
