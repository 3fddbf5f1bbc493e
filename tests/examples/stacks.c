// Prints each sample as a folded stack, and then the BPF code that the recording holds.
//	stacks perf.data
#include <inttypes.h>
#include <pdata/pdata.h>
#include <stdio.h>
#include <stdlib.h>

static struct pdata_error *print_stacks(struct pdata_replay *replay)
{
	const struct pdata_sample *sample;
	struct pdata_error *error;
	while (!(error = pdata_replay_next(replay, &sample)) && sample) {
		printf("%s", sample->comm);
		for (size_t i = sample->frame_count; i-- > 0;) {
			const char *function = sample->frames[i]->function;
			printf(";%s", function ? function : "[unknown]");
		}
		printf(" %" PRIu64 "\n", sample->period);
	}
	return error;
}

static struct pdata_error *print_images(struct pdata_replay *replay)
{
	const struct pdata_image *image;
	struct pdata_error *error;
	while (!(error = pdata_replay_next_image(replay, &image)) && image)
		printf("# %s: %" PRIu64 " bytes%s\n", image->name, image->size,
		       image->code ? "" : ", not in the file");
	return error;
}

int main(int argc, char **argv)
{
	struct pdata_reader *reader = NULL;
	struct pdata_replay *replay = NULL;
	struct pdata_error *error = pdata_reader_open(argc > 1 ? argv[1] : "perf.data", 0, &reader);
	if (!error)
		error = pdata_replay_open(reader, NULL, &replay);
	if (!error)
		error = print_stacks(replay);
	if (!error)
		error = print_images(replay);
	if (error)
		fprintf(stderr, "%s\n", pdata_error_message(error));

	int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
	pdata_error_destroy(error);
	pdata_replay_close(replay);
	pdata_reader_close(reader);
	return status;
}
