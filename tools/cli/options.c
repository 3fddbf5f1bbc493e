#include "tools/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "format/text/suggest.h"

#define AT(member) offsetof(struct common_settings, member)

static const struct option_spec common_options[] = {
	{"color", 0, OPTION_CHOICE, AT(console.colour), "auto|always|never",
	 "When to use colour (default: on a terminal, unless NO_COLOR is set)",
	 .implied = "always"},
	{"no-pager", 0, OPTION_FLAG, AT(console.no_pager), NULL,
	 "Print text straight to the terminal"},
	{"quiet", 'q', OPTION_FLAG, AT(console.quiet), NULL,
	 "Print no warnings, notes or headings; errors are still told"},
	{"verbose", 'v', OPTION_FLAG, AT(console.verbose), NULL,
	 "Tell more, such as every cause of a missing name"},
	{"stdio", 0, OPTION_FLAG, AT(console.stdio), NULL,
	 "Print text, even where a browser would open"},
	{"help", 'h', OPTION_FLAG, AT(help), NULL, "Show the help"},
	{0},
};

static const struct option_group common_group = {"General", common_options};

const struct option_group *command_next_group(const struct command *command,
					      const struct option_group *group)
{
	if (group == &common_group)
		return NULL;
	group = group ? group + 1 : command->groups;
	return group && group->options ? group : &common_group;
}

static bool parse_leading_number(const char *text, uint64_t *ret, char **end)
{
	errno = 0;
	*ret = strtoull(text, end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*text) && !errno;
}

bool parse_number(const char *text, uint64_t *ret)
{
	char *end;
	return parse_leading_number(text, ret, &end) && !*end;
}

bool parse_size(const char *text, uint64_t *ret)
{
	static const char units[] = "BKMG";
	char *end;
	if (!parse_leading_number(text, ret, &end))
		return false;
	if (!*end)
		return true;
	const char *unit = strchr(units, toupper((unsigned char)*end));
	bool well_ended =
		!end[1] || strcasecmp(end + 1, "B") == 0 || strcasecmp(end + 1, "iB") == 0;
	return unit && well_ended && !__builtin_mul_overflow(*ret, BIT(10 * (unit - units)), ret);
}

static bool parse_real(const char *text, double *ret)
{
	char *end;
	*ret = strtod(text, &end);
	return end != text && !*end && isfinite(*ret) && *ret >= 0;
}

static bool parse_choice(const char *choices, const char *text, int *ret)
{
	for (int index = 0; choices && *choices; index++) {
		size_t length = strcspn(choices, "|");
		if (span_is(span_of(choices, length), text)) {
			*ret = index;
			return true;
		}
		choices += length + !!choices[length];
	}
	return false;
}

struct parser {
	const struct command *command;
	void *settings;
	struct common_settings *common;
	char **next; // The words not yet read.
};

// An option, and the struct that its offset counts from.
struct match {
	const struct option_spec *option;
	char *group;
};

// By long name if there is one, and otherwise by letter. A command's own option comes first.
static struct match find(const struct parser *parser, const char *name, char letter,
			 struct suggestion *suggestion)
{
	for (const struct option_group *group = NULL;
	     (group = command_next_group(parser->command, group));) {
		char *base = group == &common_group ? (char *)parser->common
						    : (char *)parser->settings + group->offset;
		for (const struct option_spec *option = group->options; !option_is_end(option);
		     option++) {
			if (name ? option->name && !strcmp(option->name, name)
				 : option->letter == letter)
				return (struct match){option, base};
			if (suggestion && option->name)
				suggestion_offer(suggestion, option->name);
		}
	}
	return (struct match){0};
}

static struct pdata_error *store(struct match match, const char *spelling, const char *value)
{
	const struct option_spec *option = match.option;
	void *member = match.group + option->offset;
	const char *wanted = NULL;
	switch (option->kind) {
	case OPTION_FLAG:
	case OPTION_NEGATION:
		*(bool *)member = option->kind == OPTION_FLAG;
		break;
	case OPTION_TEXT:
	case OPTION_PATH:
		*(const char **)member = value;
		break;
	case OPTION_NUMBER:
		wanted = parse_number(value, member) ? NULL : "a whole number";
		break;
	case OPTION_SIZE:
		wanted = parse_size(value, member) ? NULL : "a size, such as 64K or 2G";
		break;
	case OPTION_REAL:
		wanted = parse_real(value, member) ? NULL : "a number, such as 0.5";
		break;
	case OPTION_CHOICE:
		wanted = parse_choice(option->value, value, member) ? NULL : option->value;
		break;
	case OPTION_CUSTOM:
		return option->parse(match.group, value);
	case OPTION_IGNORED:
		break;
	}
	return wanted ? error_new(ERROR_USAGE, "%s takes %s, not '%s'", spelling, wanted, value)
		      : NULL;
}

// An optional value may be the next word if that can be nothing else.
static bool is_optional_value(const struct option_spec *option, const char *word)
{
	if (option->kind == OPTION_NUMBER)
		return parse_number(word, &(uint64_t){0});
	if (option->kind == OPTION_CHOICE)
		return parse_choice(option->value, word, &(int){0});
	return option->may_be_apart && *word != '-';
}

// `attached` is the value that came in the same word, or NULL.
static struct pdata_error *apply(struct parser *parser, struct match match, const char *spelling,
				 const char *attached)
{
	const struct option_spec *option = match.option;
	if (!option->value && attached)
		return error_new(ERROR_USAGE, "%s takes no value", spelling);
	bool is_apart =
		option->implied && *parser->next && is_optional_value(option, *parser->next);
	const char *value = attached || is_apart ? attached : option->implied;
	if (option->value && !value) {
		if (!*parser->next)
			return error_new(ERROR_USAGE, "%s needs a value: %s", spelling,
					 option->value);
		value = *parser->next++;
	}
	return store(match, spelling, value);
}

static struct pdata_error *parse_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	AUTO_FREE char *spelling = strndup(word, strcspn(word, "="));
	if (!spelling)
		return error_no_memory();
	struct suggestion suggestion = {.typed = spelling + 2};
	struct match match = find(parser, spelling + 2, 0, &suggestion);
	if (match.option)
		return apply(parser, match, spelling, equals ? equals + 1 : NULL);
	struct pdata_error *error =
		error_new(ERROR_USAGE, "%s has no option %s", parser->command->name, spelling);
	return suggestion.best ? error_remedy(error, "Did you mean --%s?", suggestion.best) : error;
}

static struct pdata_error *parse_letters(struct parser *parser, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const char spelling[] = {'-', *letter, '\0'};
		struct match match = find(parser, NULL, *letter, NULL);
		if (!match.option)
			return error_new(ERROR_USAGE, "%s has no option %s", parser->command->name,
					 spelling);
		if (match.option->value)
			return apply(parser, match, spelling, letter[1] ? letter + 1 : NULL);
		TRY(apply(parser, match, spelling, NULL));
	}
	return NULL;
}

struct pdata_error *options_parse(const struct command *command, char **words, void *settings,
				  struct common_settings *common, struct invocation *invocation)
{
	size_t count = 0;
	while (words[count])
		count++;
	invocation->operands = calloc(count + 1, sizeof(char *));
	if (!invocation->operands)
		return error_no_memory();

	struct parser parser = {command, settings, common, words};
	for (bool options_ended = false; *parser.next;) {
		char *word = *parser.next++;
		if (options_ended || word[0] != '-' || !word[1]) {
			invocation->operands[invocation->operand_count++] = word;
			options_ended |= command->runs_command;
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
		} else {
			TRY(word[1] == '-' ? parse_long(&parser, word)
					   : parse_letters(&parser, word));
		}
	}
	return NULL;
}
