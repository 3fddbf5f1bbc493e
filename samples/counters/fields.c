#include "samples/counters/counters.h"

#define READING_GETTER(name, value) \
	static struct cell name(struct field_reader *reader, const struct replayed_sample *sample) \
	{ \
		const struct counter_reading *reading = sample->reading; \
		return value; \
	}

static struct cell cell_of_id(int32_t id)
{
	return id < 0 ? (struct cell){CELL_ABSENT} : cell_number(CELL_SIGNED, id);
}

READING_GETTER(get_enabled, cell_number(CELL_DURATION, reading->enabled))
READING_GETTER(get_running, cell_number(CELL_DURATION, reading->running))
READING_GETTER(get_socket, cell_of_id(reading->home.socket))
READING_GETTER(get_die, cell_of_id(reading->home.die))
READING_GETTER(get_core, cell_of_id(reading->home.core))
READING_GETTER(get_node, cell_of_id(reading->home.node))

static bool is_counter(const struct replay *replay, const struct event *event)
{
	return replay_stages(replay)->counters && event->is_derived;
}

#define OF_READING .exists = is_counter, .remedy = "It is a field of `pdata stat report`."

const struct query_field counter_fields[] = {
	{"enabled", "Enabled", "How long the counter was meant to count", CELL_DURATION,
	 get_enabled, OF_READING},
	{"running", "Running", "How long it did", CELL_DURATION, get_running, OF_READING},
	{"socket", "Socket", "The socket of its CPU", CELL_SIGNED, get_socket, OF_READING},
	{"die", "Die", "The die in that socket", CELL_SIGNED, get_die, OF_READING},
	{"core", "Core", "The core in that die", CELL_SIGNED, get_core, OF_READING},
	{"node", "Node", "The NUMA node of its CPU", CELL_SIGNED, get_node, OF_READING},
	{0},
};
