// A small scheduler that orders its queue by foresched's priority, and refits on another thread.
//
//     scheduler MODEL
//
// It carries on from MODEL if that exists, runs made-up jobs on 8 CPUs, and saves what it learned.

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "foresched.h"

enum { CPUS = 8, JOBS = 2000, TICK = 60 };

// Every job asks for the same, so only experience tells them apart.
static const struct {
  const char *user, *name;
  double runtime;
  uint64_t peak_bytes;
} PROGRAMS[] = {
    {"ada", "lint", 120, 200 << 20},
    {"ada", "build", 900, 1500 << 20},
    {"bob", "test", 300, 600 << 20},
};

typedef struct {
  char id[16];
  int program;
  double end;
  enum { WAITING, RUNNING, ENDED } stage;
} task;

// A refit under way. Only `is_done` is touched by both threads.
typedef struct {
  foresched_refit *refit;
  pthread_t thread;
  atomic_bool is_done;
} worker;

static void fail(const char *what) {
  perror(what);
  exit(EXIT_FAILURE);
}

static void check(foresched_status status) {
  if (status != FORESCHED_STATUS_OK) {
    fprintf(stderr, "foresched: %s\n", foresched_last_error());
    exit(EXIT_FAILURE);
  }
}

static foresched_predictor *load_or_make(const char *path) {
  foresched_predictor *predictor;
  FILE *file = fopen(path, "rb");
  if (!file) {
    if (errno != ENOENT) fail(path);
    check(foresched_predictor_new(NULL, &predictor));
    return predictor;
  }
  long length = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
  uint8_t *bytes = length < 0 ? NULL : malloc((size_t)length + 1);
  if (!bytes) fail(path);
  rewind(file);
  check(foresched_predictor_load(bytes, fread(bytes, 1, (size_t)length, file), &predictor));
  free(bytes);
  fclose(file);
  return predictor;
}

static void save(const foresched_predictor *predictor, const char *path) {
  foresched_bytes *bytes;
  check(foresched_predictor_save(predictor, &bytes));
  FILE *file = fopen(path, "wb");
  if (!file || !fwrite(foresched_bytes_data(bytes), foresched_bytes_length(bytes), 1, file)) fail(path);
  if (fclose(file)) fail(path);
  foresched_bytes_free(bytes);
}

static void *run_refit(void *argument) {
  worker *work = argument;
  check(foresched_refit_run(work->refit, NULL, NULL));
  work->is_done = true;
  return NULL;
}

static void finish_refit(foresched_predictor *predictor, worker *work) {
  pthread_join(work->thread, NULL);
  check(foresched_refit_install(predictor, work->refit));
  foresched_refit_free(work->refit);
  work->refit = NULL;
}

// Never waits for a refit.
static void tend_refits(foresched_predictor *predictor, worker *work) {
  if (work->refit && work->is_done) finish_refit(predictor, work);
  if (work->refit) return;
  check(foresched_refit_take(predictor, &work->refit));
  work->is_done = false;
  if (work->refit && (errno = pthread_create(&work->thread, NULL, run_refit, work))) fail("a thread");
}

static foresched_job request(int program, double now) {
  foresched_job job = FORESCHED_INIT(foresched_job);
  job.time = now;
  job.user = PROGRAMS[program].user;
  job.name = PROGRAMS[program].name;
  job.requested_time = 3600;
  job.requested_bytes = UINT64_C(4) << 30;
  return job;
}

static task *most_urgent(const foresched_predictor *predictor, task *tasks, int count, double now) {
  const foresched_weights weights = FORESCHED_INIT(foresched_weights);
  task *first = NULL;
  uint32_t highest = 0, priority;
  for (task *job = tasks; job < tasks + count; job++) {
    if (job->stage != WAITING) continue;
    check(foresched_priority_of(predictor, &weights, job->id, now, &priority));
    if (!first || priority > highest) first = job, highest = priority;
  }
  return first;
}

// Runs every job, and returns the time at which the last ended.
static double schedule(foresched_predictor *predictor, double now) {
  static task tasks[JOBS];
  worker work = {0};
  int submitted = 0, ended = 0, idle = CPUS;
  for (int tick = 0; ended < JOBS; tick++, now += TICK) {
    for (task *job = tasks; job < tasks + submitted; job++) {
      if (job->stage != RUNNING || job->end > now) continue;
      foresched_outcome outcome = FORESCHED_INIT(foresched_outcome);
      outcome.time = now;
      outcome.ending = FORESCHED_ENDING_COMPLETED;
      outcome.peak_bytes = PROGRAMS[job->program].peak_bytes;
      check(foresched_finish(predictor, job->id, &outcome));
      job->stage = ENDED, ended++, idle++;
    }
    // Twenty jobs come together every twenty ticks.
    for (; tick % 20 == 0 && submitted < tick + 20 && submitted < JOBS; submitted++) {
      task *job = &tasks[submitted];
      *job = (task){.program = submitted % 3, .stage = WAITING};
      snprintf(job->id, sizeof job->id, "%d", submitted);
      foresched_job asked = request(job->program, now);
      check(foresched_submit(predictor, job->id, &asked, NULL));
    }
    for (task *job; idle > 0 && (job = most_urgent(predictor, tasks, submitted, now)); idle--) {
      check(foresched_start(predictor, job->id, now));
      job->stage = RUNNING, job->end = now + PROGRAMS[job->program].runtime;
    }
    tend_refits(predictor, &work);
  }
  if (work.refit) finish_refit(predictor, &work);
  return now;
}

int main(int count, char **arguments) {
  if (count != 2) {
    fprintf(stderr, "usage: scheduler MODEL\n");
    return EXIT_FAILURE;
  }
  foresched_predictor *predictor = load_or_make(arguments[1]);
  foresched_tally tally = FORESCHED_INIT(foresched_tally);
  check(foresched_tally_of(predictor, &tally));
  // The made-up clock goes on from about where the last run left it.
  double now = schedule(predictor, 1700000000 + 100 * (double)tally.finished);

  for (int program = 0; program < 3; program++) {
    foresched_job job = request(program, now);
    foresched_forecast runtime = FORESCHED_INIT(foresched_forecast), wait = runtime;
    foresched_memory memory = FORESCHED_INIT(foresched_memory);
    check(foresched_runtime_if_submitted(predictor, &job, &runtime));
    check(foresched_wait_if_submitted(predictor, &job, &wait));
    check(foresched_memory_if_submitted(predictor, &job, &memory));
    printf("%-5s runs %.0f s, would wait %.0f s, and should get %" PRIu64 " MiB\n", job.name,
           runtime.median, wait.median, memory.ask >> 20);
  }
  check(foresched_tally_of(predictor, &tally));
  printf("%" PRIu64 " jobs learned from\n", tally.finished);
  save(predictor, arguments[1]);
  foresched_predictor_free(predictor);
}
