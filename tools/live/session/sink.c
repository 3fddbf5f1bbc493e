#include "tools/live/session/sink.h"

struct pdata_error *sink_encode(const struct capture_sink *sink, uint32_t type, const void *value,
				struct span payload)
{
	AUTO(buffer_deinit) struct buffer bytes = {.order = ORDER_HOST};
	TRY(record_encode(&bytes, type, 0, value, NULL, NULL));
	struct record record = record_at(bytes.data, ORDER_HOST);
	record.payload = payload;
	return sink->put_record(sink->context, &record);
}
