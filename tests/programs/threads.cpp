// Three threads that spend their time in templates, virtual calls and the C++ library.
#include <algorithm>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace work
{
struct job {
	virtual ~job() = default;
	virtual size_t run() = 0;
};

template <typename key> struct count_job : job {
	size_t run() override
	{
		std::map<key, int> counts;
		for (int i = 0; i < 150000; i++)
			counts[std::to_string(i * 7919 % 5003)]++;
		return counts.size();
	}
};

struct sort_job : job {
	size_t run() override
	{
		std::vector<unsigned> values(600000);
		unsigned seed = 1;
		std::generate(values.begin(), values.end(), [&] { return seed = seed * 69069 + 1; });
		std::sort(values.begin(), values.end());
		return values[0];
	}
};
} // namespace work

int main()
{
	work::count_job<std::string> first, second;
	work::sort_job third;
	std::vector<std::thread> threads;
	for (work::job *job : std::vector<work::job *>{&first, &second, &third})
		threads.emplace_back([job] { job->run(); });
	for (std::thread &thread : threads)
		thread.join();
}
