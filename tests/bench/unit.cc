// Something for the compiler to work on.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

std::string commonest(std::istream &in)
{
	std::unordered_map<std::string, int> counts;
	for (std::string word; in >> word;)
		counts[word]++;
	std::map<int, std::vector<std::string>> by_count;
	for (const auto &[word, count] : counts)
		by_count[-count].push_back(word);
	std::ostringstream out;
	for (auto &[count, words] : by_count) {
		std::stable_sort(words.begin(), words.end());
		out << -count << ' ' << words.front() << '\n';
	}
	return out.str();
}
