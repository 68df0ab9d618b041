// The rules at the top of the header: statuses, bad input, struct sizes, ownership and threads.

#include <math.h>
#include <pthread.h>

#include "expect.h"

static const double NOW = 1700000000;
static const char NOT_UTF8[] = "caf\xe9";

static foresched_job plain_job(void) {
  foresched_job job = FORESCHED_INIT(foresched_job);
  job.time = NOW, job.user = "ada", job.requested_time = 3600;
  return job;
}

// It has seen `jobs` jobs of 300 s and 1 GiB, and has job "waiting" in its queue.
static foresched_predictor *experienced(int jobs) {
  foresched_predictor *predictor;
  OK(foresched_predictor_new(NULL, &predictor));
  foresched_job job = plain_job();
  foresched_outcome outcome = FORESCHED_INIT(foresched_outcome);
  outcome.runtime = 300, outcome.peak_bytes = 1 << 30, outcome.ending = FORESCHED_ENDING_COMPLETED;
  for (int left = jobs; left > 0; left--) {
    job.time = NOW - 400 * left, outcome.time = job.time + 300;
    OK(foresched_finish_whole(predictor, "past", &job, &outcome));
  }
  job.time = NOW;
  OK(foresched_submit(predictor, "waiting", &job, NULL));
  return predictor;
}

static void null_pointers_are_refused(foresched_predictor *p) {
  foresched_job job = plain_job();
  foresched_outcome outcome = FORESCHED_INIT(foresched_outcome);
  foresched_forecast forecast = FORESCHED_INIT(foresched_forecast);
  foresched_memory memory = FORESCHED_INIT(foresched_memory);
  foresched_tally tally = FORESCHED_INIT(foresched_tally);
  foresched_weights weights = FORESCHED_INIT(foresched_weights);
  foresched_waiting_job waiting = FORESCHED_INIT(foresched_waiting_job);
  foresched_predictor *made = p;
  foresched_bytes *bytes;
  foresched_refit *refit;
  uint32_t priority;
#define NO(name, call) REFUSED(foresched_##call, NULL_POINTER, name " is NULL")
  NO("out", predictor_new(NULL, NULL));
  NO("bytes", predictor_load(NULL, 9, &made));
  EXPECT(made == NULL);
  NO("out", predictor_load((const uint8_t *)"model", 5, NULL));
  NO("predictor", predictor_save(NULL, &bytes));
  NO("out", predictor_save(p, NULL));
  NO("predictor", predictor_set_time_zone(NULL, "UTC"));
  NO("name", predictor_set_time_zone(p, NULL));
  NO("predictor", submit(NULL, "new", &job, NULL));
  NO("id", submit(p, NULL, &job, NULL));
  NO("job", submit(p, "new", NULL, NULL));
  NO("predictor", update(NULL, "waiting", &job));
  NO("id", update(p, NULL, &job));
  NO("job", update(p, "waiting", NULL));
  NO("predictor", start(NULL, "waiting", NOW));
  NO("id", start(p, NULL, NOW));
  NO("predictor", requeue(NULL, "waiting", NOW));
  NO("id", requeue(p, NULL, NOW));
  NO("predictor", finish(NULL, "waiting", &outcome));
  NO("id", finish(p, NULL, &outcome));
  NO("outcome", finish(p, "waiting", NULL));
  NO("predictor", finish_whole(NULL, "new", &job, &outcome));
  NO("id", finish_whole(p, NULL, &job, &outcome));
  NO("job", finish_whole(p, "new", NULL, &outcome));
  NO("outcome", finish_whole(p, "new", &job, NULL));
#define QUESTIONS(kind, out, name)                        \
  NO("predictor", kind##_if_submitted(NULL, &job, &out)); \
  NO("job", kind##_if_submitted(p, NULL, &out));          \
  NO(name, kind##_if_submitted(p, &job, NULL))
  QUESTIONS(runtime, forecast, "forecast");
  QUESTIONS(wait, forecast, "forecast");
  QUESTIONS(memory, memory, "memory");
  NO("predictor", runtime_of(NULL, "waiting", NOW, &forecast));
  NO("id", runtime_of(p, NULL, NOW, &forecast));
  NO("forecast", runtime_of(p, "waiting", NOW, NULL));
  NO("predictor", wait_of(NULL, "waiting", NOW, &forecast));
  NO("id", wait_of(p, NULL, NOW, &forecast));
  NO("forecast", wait_of(p, "waiting", NOW, NULL));
  NO("predictor", memory_of(NULL, "waiting", &memory));
  NO("id", memory_of(p, NULL, &memory));
  NO("memory", memory_of(p, "waiting", NULL));
  NO("predictor", tally_of(NULL, &tally));
  NO("tally", tally_of(p, NULL));
  NO("predictor", refit_take(NULL, &refit));
  NO("out", refit_take(p, NULL));
  NO("refit", refit_run(NULL, NULL, NULL));
  NO("refit", refit_install(p, NULL));
  NO("weights", priority(NULL, &waiting, &priority));
  NO("job", priority(&weights, NULL, &priority));
  NO("out", priority(&weights, &waiting, NULL));
  NO("predictor", priority_of(NULL, &weights, "waiting", NOW, &priority));
  NO("weights", priority_of(p, NULL, "waiting", NOW, &priority));
  NO("id", priority_of(p, &weights, NULL, NOW, &priority));
  NO("out", priority_of(p, &weights, "waiting", NOW, NULL));
  NO("predictor", refresh_oldest(NULL, 1));

  forecast.quantile_count = 1;
  NO("forecast.levels", submit(p, "new", &job, &forecast));
  forecast.levels = &(double){0.5};
  NO("forecast.quantiles", submit(p, "new", &job, &forecast));

  foresched_predictor_free(NULL);
  foresched_refit_free(NULL);
  foresched_bytes_free(NULL);
  EXPECT(foresched_bytes_data(NULL) == NULL && foresched_bytes_length(NULL) == 0);
}

static void bad_jobs_are_refused(foresched_predictor *p) {
#define BAD(status, words, ...)                                              \
  do {                                                                       \
    foresched_job job = plain_job();                                         \
    __VA_ARGS__;                                                             \
    REFUSED(foresched_submit(p, "new", &job, NULL), status, words);          \
    REFUSED(foresched_update(p, "waiting", &job), status, words);            \
  } while (0)
  BAD(BAD_TEXT, "job.user is not UTF-8", job.user = NOT_UTF8);
  BAD(BAD_TEXT, "job.account", job.account = NOT_UTF8);
  BAD(BAD_TEXT, "job.name", job.name = NOT_UTF8);
  BAD(BAD_TEXT, "job.partition", job.partition = NOT_UTF8);
  BAD(BAD_TEXT, "job.qos", job.qos = NOT_UTF8);
  BAD(BAD_TEXT, "job.cluster", job.cluster = NOT_UTF8);
  BAD(BAD_VALUE, "job.time", job.time = NAN);
  BAD(BAD_VALUE, "from 0 to 1e10", job.time = NOW * 1000);
  BAD(BAD_VALUE, "job.requested_time", job.requested_time = INFINITY);
  BAD(BAD_VALUE, "job.eligible", job.eligible = NAN);
  BAD(BAD_VALUE, "job.eligible", job.eligible = NOW * 1000);
  BAD(NULL_POINTER, "job.resources", job.resource_count = 1);
  BAD(NULL_POINTER, "job.attributes", job.attribute_count = 1);
  BAD(NULL_POINTER, "job.dependencies", job.dependency_count = 1);
  BAD(BAD_VALUE, "at most 16", job.resource_count = 17);
  BAD(BAD_VALUE, "at most 64", job.attribute_count = 65);
  BAD(BAD_VALUE, "at most 256", job.dependency_count = SIZE_MAX);
  const foresched_resource nameless = {NULL, NULL, 1}, no_cpus = {"cpu", NULL, 0};
  BAD(NULL_POINTER, "a resource's name", job.resources = &nameless, job.resource_count = 1);
  BAD(BAD_VALUE, "cpu", job.resources = &no_cpus, job.resource_count = 1);
  const foresched_attribute garbled = {"solver", NOT_UTF8, 0};
  BAD(BAD_TEXT, "category", job.attributes = &garbled, job.attribute_count = 1);
  const char *no_id = NULL;
  BAD(NULL_POINTER, "a dependency", job.dependencies = &no_id, job.dependency_count = 1);
  BAD(BAD_SIZE, "job.size", job.size = 0);
  BAD(BAD_SIZE, "job.size", job.size = sizeof job - 1);
  BAD(BAD_SIZE, "job.size", job.size = SIZE_MAX);
}

static void other_bad_input_is_refused(foresched_predictor *p) {
  foresched_job job = plain_job();
  REFUSED(foresched_submit(p, NOT_UTF8, &job, NULL), BAD_TEXT, "id is not UTF-8");
  REFUSED(foresched_submit(p, "", &job, NULL), BAD_VALUE, "1 to 256 bytes");
  REFUSED(foresched_submit(p, "waiting", &job, NULL), OUT_OF_TURN, "submitted already");
  REFUSED(foresched_requeue(p, "waiting", NOW), OUT_OF_TURN, "not running");
  REFUSED(foresched_start(p, "stranger", NOW), UNKNOWN_JOB, "\"stranger\" is not known");
  REFUSED(foresched_start(p, "waiting", -1), BAD_VALUE, "found -1");
  uint32_t factor;
  const foresched_weights no_weights = {.size = sizeof no_weights};
  REFUSED(foresched_priority_of(p, &no_weights, "waiting", NOW * 1000, &factor), BAD_VALUE, "1e10");
  REFUSED(foresched_predictor_set_time_zone(p, "Mars/Olympus"), BAD_VALUE, "Mars/Olympus");

  foresched_outcome outcome = {.size = sizeof outcome, .time = NOW, .ending = 99};
  REFUSED(foresched_finish(p, "waiting", &outcome), BAD_VALUE, "outcome.ending");
  outcome.ending = FORESCHED_ENDING_FAILED, outcome.peak_bytes = UINT64_MAX;
  REFUSED(foresched_finish(p, "waiting", &outcome), BAD_VALUE, "outcome.peak_bytes");
  outcome.peak_bytes = 0, outcome.runtime = -5;
  REFUSED(foresched_finish(p, "waiting", &outcome), BAD_VALUE, "found -5");

  double level = 1.5;
  foresched_forecast forecast = {sizeof forecast, &level, &level, 1, .within = 0};
  REFUSED(foresched_submit(p, "new", &job, &forecast), BAD_VALUE, "forecast.levels");
  level = 0.5, forecast.within = NAN;
  REFUSED(foresched_submit(p, "new", &job, &forecast), BAD_VALUE, "forecast.within");
  foresched_memory memory = {.size = sizeof memory, .failure_cost = 0.5};
  REFUSED(foresched_memory_of(p, "waiting", &memory), BAD_VALUE, "failure_cost");

  foresched_predictor *made;
  foresched_options options = {.size = sizeof options, .window = 3};
  REFUSED(foresched_predictor_new(&options, &made), BAD_VALUE, "window");
  options.window = 0, options.level = NAN;
  REFUSED(foresched_predictor_new(&options, &made), BAD_VALUE, "options.level");
  REFUSED(foresched_predictor_load(NULL, 0, &made), BAD_MODEL, "cannot load");
}

static void refusals_change_nothing(void) {
  foresched_predictor *predictor = experienced(5), *loaded;
  foresched_bytes *before, *after;
  OK(foresched_predictor_save(predictor, &before));
  null_pointers_are_refused(predictor);
  bad_jobs_are_refused(predictor);
  other_bad_input_is_refused(predictor);
  OK(foresched_predictor_save(predictor, &after));
  foresched_predictor_free(predictor);

  size_t length = foresched_bytes_length(before);
  EXPECT(length == foresched_bytes_length(after));
  EXPECT(memcmp(foresched_bytes_data(before), foresched_bytes_data(after), length) == 0);
  REFUSED(foresched_predictor_load(foresched_bytes_data(after), length - 1, &loaded), BAD_MODEL, "cut");
  foresched_bytes_free(before);
  foresched_bytes_free(after);
}

static void a_later_releases_struct_is_taken_until_it_sets_a_new_field(void) {
  foresched_predictor *predictor = experienced(5);
  struct { foresched_job job; uint64_t added; } in = {plain_job(), 0};
  struct { foresched_forecast forecast; uint64_t added; } out = {{.size = sizeof out}, 0};
  in.job.size = sizeof in;
  OK(foresched_runtime_if_submitted(predictor, &in.job, &out.forecast));
  EXPECT(out.forecast.median == 300 && out.forecast.size == sizeof out && out.added == 0);
  in.added = 1;
  REFUSED(foresched_runtime_if_submitted(predictor, &in.job, &out.forecast), BAD_SIZE, "does not have");
  foresched_predictor_free(predictor);
}

static void with_nothing_to_go_by_the_answer_is_unknown(void) {
  foresched_predictor *predictor;
  OK(foresched_predictor_new(NULL, &predictor));
  foresched_job job = FORESCHED_INIT(foresched_job);
  double level = 0.5;
  foresched_forecast forecast = {sizeof forecast, &level, &level, 1, .within = 60};
  foresched_memory memory = {.size = sizeof memory, .ask = 7};
  OK(foresched_submit(predictor, "bare", &job, &forecast));
  OK(foresched_memory_of(predictor, "bare", &memory));
  EXPECT(forecast.answer == FORESCHED_ANSWER_UNKNOWN && memory.ask == 0);
  EXPECT(isnan(forecast.median) && isnan(forecast.chance) && isnan(level));
  foresched_predictor_free(predictor);
}

static int stop_at_ten(void *calls, size_t done, size_t total) {
  EXPECT(done < total);
  return ++*(int *)calls == 10;
}

static void a_refit_can_be_cancelled_and_outlives_its_predictor(void) {
  foresched_predictor *predictor = experienced(300);
  foresched_refit *refit;
  int calls = 0;
  OK(foresched_refit_take(predictor, &refit));
  REFUSED(foresched_refit_install(NULL, refit), NULL_POINTER, "predictor");
  REFUSED(foresched_refit_install(predictor, refit), OUT_OF_TURN, "has not run");
  foresched_predictor_free(predictor);
  REFUSED(foresched_refit_run(refit, stop_at_ten, &calls), CANCELLED, "cancel");
  EXPECT(calls == 10);
  REFUSED(foresched_refit_run(refit, NULL, NULL), OUT_OF_TURN, "run already");
  foresched_refit_free(refit);
}

static void *ask_often(void *predictor) {
  EXPECT(strcmp(foresched_last_error(), "") == 0);
  foresched_forecast forecast = FORESCHED_INIT(foresched_forecast);
  for (int round = 0; round < 500; round++) {
    OK(foresched_runtime_of(predictor, "waiting", NOW, &forecast));
    EXPECT(forecast.median == 300);
  }
  REFUSED(foresched_runtime_of(predictor, "theirs", NOW, &forecast), UNKNOWN_JOB, "theirs");
  return NULL;
}

static void threads_share_a_predictor_and_keep_their_own_messages(void) {
  foresched_predictor *predictor = experienced(300);
  run_due_refits(predictor);
  REFUSED(foresched_start(predictor, "mine", NOW), UNKNOWN_JOB, "mine");
  pthread_t threads[4];
  for (int at = 0; at < 4; at++) EXPECT(!pthread_create(&threads[at], NULL, ask_often, predictor));
  for (int at = 0; at < 4; at++) EXPECT(!pthread_join(threads[at], NULL));
  EXPECT(strstr(foresched_last_error(), "mine"));
  foresched_predictor_free(predictor);
}

static uint32_t priority(foresched_weights weights, foresched_waiting_job job) {
  uint32_t found;
  OK(foresched_priority(&weights, &job, &found));
  return found;
}

static void short_jobs_rise_first_and_none_starves(void) {
  foresched_weights weights = {.size = sizeof weights, .age = 1000};
  foresched_waiting_job unknown = {.size = sizeof unknown, .wait = 600, .requested_time = 3600};
  foresched_waiting_job brief = unknown, starving = unknown;
  brief.median = 300, starving.wait = 3600;
  // Urgency is (12 + ln((wait + 600) / length)) / 18 of the range.
  EXPECT(priority(weights, unknown) == 605 && priority(weights, brief) == 743);
  EXPECT(priority(weights, starving) == 2000);
  starving.longest_wait = 86400;
  EXPECT(priority(weights, starving) < 1000);
  weights.fair_share = 9000, starving.wait = 6 * 86400;
  EXPECT(priority(weights, starving) == 30000);
  weights.form = FORESCHED_FORM_URGENCY, weights.strength = 2;
  EXPECT(priority(weights, starving) == 40000);

  foresched_predictor *predictor = experienced(5);
  foresched_forecast forecast = FORESCHED_INIT(foresched_forecast);
  uint32_t found;
  OK(foresched_refresh_oldest(predictor, 10));
  OK(foresched_runtime_of(predictor, "waiting", NOW, &forecast));
  OK(foresched_priority_of(predictor, &weights, "waiting", NOW + 600, &found));
  brief.median = forecast.median, brief.mean = forecast.mean;
  EXPECT(found == priority(weights, brief));
  foresched_job held = plain_job();
  held.held = 1;
  OK(foresched_update(predictor, "waiting", &held));
  OK(foresched_priority_of(predictor, &weights, "waiting", NOW + 86400, &found));
  brief.wait = 0;
  EXPECT(found == priority(weights, brief));
  foresched_predictor_free(predictor);

  brief.median = -1;
  REFUSED(foresched_priority(&weights, &brief, &found), BAD_VALUE, "job.median");
  weights.strength = 11;
  REFUSED(foresched_priority(&weights, &unknown, &found), BAD_VALUE, "weights.strength");
  weights.form = 3;
  REFUSED(foresched_priority(&weights, &unknown, &found), BAD_VALUE, "weights.form");
}

int main(void) {
  EXPECT(strchr(foresched_version(), '.'));
  refusals_change_nothing();
  a_later_releases_struct_is_taken_until_it_sets_a_new_field();
  with_nothing_to_go_by_the_answer_is_unknown();
  a_refit_can_be_cancelled_and_outlives_its_predictor();
  threads_share_a_predictor_and_keep_their_own_messages();
  short_jobs_rise_first_and_none_starves();
}
