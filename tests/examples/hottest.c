/* Prints a recording's functions by their periods, reading Arrow's structs with no library. */
#include <inttypes.h>
#include <pdata/pdata.h>
#include <stdio.h>

static void print_row(const struct ArrowArray *symbols, const struct ArrowArray *periods,
		      int64_t row)
{
	const uint8_t *known = symbols->buffers[0];
	const int32_t *indexes = symbols->buffers[1], *offsets = symbols->dictionary->buffers[1];
	const char *texts = symbols->dictionary->buffers[2];
	printf("%" PRIu64 " ", ((const uint64_t *)periods->buffers[1])[row]);
	if (symbols->null_count && !(known[row / 8] >> row % 8 & 1))
		puts("[unknown]");
	else
		printf("%.*s\n", offsets[indexes[row] + 1] - offsets[indexes[row]],
		       texts + offsets[indexes[row]]);
}

int main(int argc, char **argv)
{
	struct pdata_query query = {.size = sizeof(query),
				    .kind = PDATA_TABLE_GROUPS,
				    .keys = "symbol,event",
				    .columns = "period"};
	struct pdata_table *table = NULL;
	struct ArrowArrayStream stream;
	struct ArrowArray batch;
	struct pdata_error *error =
		pdata_table_open(argc > 1 ? argv[1] : "perf.data", &query, &table);
	if (error || (error = pdata_table_stream(table, &stream))) {
		fprintf(stderr, "%s\n", pdata_error_message(error));
		pdata_error_destroy(error);
		pdata_table_close(table);
		return 1;
	}
	int status;
	while (!(status = stream.get_next(&stream, &batch)) && batch.release) {
		for (int64_t row = 0; row < batch.length; row++)
			print_row(batch.children[0], batch.children[2], row);
		batch.release(&batch);
	}
	if (status)
		fprintf(stderr, "%s\n", stream.get_last_error(&stream));
	stream.release(&stream);
	pdata_table_close(table);
	return status != 0;
}
