#include "tools/live/session/workload.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "readers/file.h"
#include "tools/live/host/files.h"
#include "tools/live/host/processes.h"

enum {
	GRACE_MS = 3000,
	GRACE_STEP_MS = 10,
};

// Gives 0 or an errno.
static int check_program(const char *path)
{
	struct stat status;
	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISREG(status.st_mode) ? 0 : EACCES;
}

// What exec would find, known early enough to leave an earlier recording where it is.
static int check_command(const char *name)
{
	if (strchr(name, '/') || !*name)
		return check_program(name);
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	int errnum = ENOENT;
	do {
		int length = (int)strcspn(folders, ":");
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "%.*s%s%s", length, folders, length ? "/" : "", name);
		if (access(path, F_OK) == 0)
			errnum = check_program(path);
		folders += length;
	} while (errnum && *folders++);
	return errnum;
}

static struct pdata_error *cannot_run(const char *name, int errnum)
{
	struct pdata_error *error = error_system(errnum, "cannot run %s", name);
	if (errnum == ENOENT)
		return error_remedy(error,
				    "Check the name and $PATH, or give a path such as `./NAME`.");
	return errnum == EACCES ? error_remedy(error, "It must be an executable file.") : error;
}

static _Noreturn void run_child(int socket, char **command, bool stdout_to_stderr)
{
	// A parent that died before this took effect has closed the socket.
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	char go;
	if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) == 1) {
		execvp(command[0], command);
		int errnum = errno;
		send(socket, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILURE);
}

struct pdata_error *workload_fork(struct workload *workload, char **command, bool stdout_to_stderr)
{
	int errnum = check_command(command[0]);
	if (errnum)
		return cannot_run(command[0], errnum);
	int sockets[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return cannot_run(command[0], errno);
	AUTO_CLOSE int ours = sockets[0];
	AUTO_CLOSE int theirs = sockets[1];

	pid_t pid = fork();
	if (pid < 0)
		return cannot_run(command[0], errno);
	if (pid == 0) {
		close(ours);
		run_child(theirs, command, stdout_to_stderr);
	}
	*workload = (struct workload){
		.name = command[0],
		.pid = pid,
		.socket = fd_hand_over(&ours),
		.exit_fd = (int)syscall(SYS_pidfd_open, pid, 0),
	};
	return NULL;
}

struct pdata_error *workload_start(struct workload *workload)
{
	if (!workload->pid)
		return NULL;
	workload->started = true;
	// A successful exec closes the other end, and so does a signal that came first.
	int errnum;
	if (send(workload->socket, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(workload->socket, &errnum, sizeof(errnum))) == sizeof(errnum))
		return cannot_run(workload->name, errnum);
	return NULL;
}

static bool reap(struct workload *workload, int options)
{
	int status = 0;
	if (workload->pid && !workload->ended &&
	    TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, options)) != 0) {
		workload->ended = true;
		workload->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status)
						       : WEXITSTATUS(status);
	}
	return workload->ended;
}

bool workload_ended(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

static void signal_family(const struct workload *workload, int number)
{
	AUTO(vector_deinit) pid_vector descendants = {0};
	if (workload->started)
		error_destroy(process_descendants(workload->pid, &descendants));
	kill(workload->pid, number);
	vector_for_each(pid, &descendants)
		kill(*pid, number);
}

void workload_stop(struct workload *workload)
{
	if (!workload->pid || workload->was_stopped || workload_ended(workload))
		return;
	workload->was_stopped = true;
	signal_family(workload, workload->started ? SIGTERM : SIGKILL);
}

int workload_finish(struct workload *workload)
{
	if (!workload->pid)
		return 0;
	workload_stop(workload);
	for (int waited = 0; waited < GRACE_MS && !workload_ended(workload);
	     waited += GRACE_STEP_MS)
		poll(&(struct pollfd){workload->exit_fd, POLLIN}, 1, GRACE_STEP_MS);
	if (!workload_ended(workload)) {
		signal_family(workload, SIGKILL);
		reap(workload, 0);
	}
	return workload->was_stopped ? 0 : workload->status;
}

void workload_deinit(struct workload *workload)
{
	if (!workload->pid)
		return;
	workload_finish(workload);
	fd_guard(&workload->socket);
	fd_guard(&workload->exit_fd);
	*workload = (struct workload){0};
}
