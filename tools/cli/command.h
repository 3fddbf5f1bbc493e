// A command and its options, described once. Parsing, --help, the man pages and the shell
// completions all come from these descriptions.
#pragma once

#include "format/base/error.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,     // For an ERROR_USAGE.
	STATUS_DAMAGED = 3,   // The output holds all that could be read.
	STATUS_REGRESSED = 4, // For diff --fail-above.
};

// What an option stores, and the type of the member that it stores it in.
enum option_kind {
	OPTION_FLAG,	 // bool, set to true
	OPTION_NEGATION, // bool, set to false
	OPTION_TEXT,	 // const char *
	OPTION_PATH,	 // const char *, completed as a file
	OPTION_NUMBER,	 // uint64_t
	OPTION_SIZE,	 // uint64_t, with K, M or G
	OPTION_REAL,	 // double, not negative
	OPTION_CHOICE,	 // int or an enum: the index of a word of `value`, which is "a|b|c"
	OPTION_CUSTOM,	 // Whatever `parse` does.
	OPTION_IGNORED,	 // Accepted for perf's sake.
};

struct option_spec {
	const char *name; // Without dashes; NULL if there is only a letter.
	char letter;
	enum option_kind kind;
	size_t offset;	   // Of the member in the group's struct.
	const char *value; // What the help calls the value; NULL if there is none.
	const char *help;
	// Called in command-line order with the group's struct. `value` is NULL if there is none.
	struct pdata_error *(*parse)(void *group, const char *value);
	// Makes the value optional, and stands in for it. A number or a choice may be the next
	// word; any other value must be attached (--name=value).
	const char *implied;
	bool may_be_apart; // Unless this is set. It then takes any next word but an option.
};

struct option_group {
	const char *title;
	const struct option_spec *options; // Ends with {0}.
	size_t offset;			   // Of the group's struct in the command's settings.
};

struct example {
	const char *what, *line;
};

// What a command gets besides its settings.
struct invocation {
	char **operands; // Ends with NULL.
	int operand_count;
	char **arguments; // The whole command line.
	int status;	  // The exit status if `run` gives no error.
};

struct command {
	const char *name;		   // A subcommand's has both words: "sched latency".
	const char *summary;		   // One line, with no full stop.
	const char *operands;		   // For the usage line, such as "[FILE]".
	const char *description;	   // Paragraphs, separated by blank lines.
	const struct option_group *groups; // Ends with {0}.
	const struct example *examples;	   // Ends with {0}.
	bool lists_fields;		   // Its help ends with the fields that a query can name.
	bool runs_command;		   // The first operand ends the options.
	// Ends with NULL. A command that has these needs no options, examples or `run` of its own.
	const struct command *const *subcommands;

	size_t settings_size;
	const void *defaults;		 // The settings before any option; NULL for zeros.
	void (*release)(void *settings); // Frees what custom options allocated; may be NULL.
	struct pdata_error *(*run)(void *settings, struct invocation *invocation);
};

// The last word of its name.
const char *command_word(const struct command *command);
// NULL if the command has no subcommand that is called so.
const struct command *command_find_subcommand(const struct command *command, const char *word);

// Parse the arguments that follow the command's name, and run it or the subcommand that they name.
MUST_USE struct pdata_error *command_run(const struct command *command,
					 struct invocation *invocation);
// Write the last of the output, tell of any error, and give the exit status. Takes the error.
int invocation_finish(const struct invocation *invocation, struct pdata_error *outcome);
