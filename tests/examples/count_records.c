// Lists a recording's host, the files that it mapped, and how many records it has.
//	count_records perf.data
#include <inttypes.h>
#include <pdata/pdata.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	HOSTNAME = 3,
};

static void check(struct pdata_error *error)
{
	if (error) {
		fprintf(stderr, "%s\n", pdata_error_message(error));
		exit(EXIT_FAILURE);
	}
}

int main(int argc, char **argv)
{
	struct pdata_reader *reader;
	check(pdata_reader_open(argc > 1 ? argv[1] : "perf.data", PDATA_READER_STREAM, &reader));
	const struct pdata_value *value = pdata_reader_feature(reader, HOSTNAME, "value");
	if (value)
		printf("host %.*s\n", (int)value->size, (const char *)value->data);

	uint64_t count = 0;
	for (const struct pdata_record *record; check(pdata_reader_next(reader, &record)), record;
	     count++) {
		check(pdata_reader_field(reader, "filename", &value));
		if (value)
			printf("%s %.*s\n", record->name, (int)value->size,
			       (const char *)value->data);
	}
	printf("%" PRIu64 " records\n", count);

	for (size_t i = 0; pdata_reader_fault(reader, i); i++)
		fprintf(stderr, "%s\n", pdata_reader_fault(reader, i));
	pdata_reader_close(reader);
	return EXIT_SUCCESS;
}
