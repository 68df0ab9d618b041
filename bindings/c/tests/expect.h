// What the tests in C share.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "foresched.h"

#define EXPECT(condition)                                                                      \
  do {                                                                                         \
    if (!(condition)) {                                                                        \
      fprintf(stderr, "%s:%d: expected %s; the last error is \"%s\"\n", __FILE__, __LINE__,   \
              #condition, foresched_last_error());                                             \
      exit(EXIT_FAILURE);                                                                      \
    }                                                                                          \
  } while (0)

#define OK(call) EXPECT((call) == FORESCHED_STATUS_OK)

// The call has this status, and a message with these words.
#define REFUSED(call, status, words) \
  EXPECT((call) == FORESCHED_STATUS_##status && strstr(foresched_last_error(), words))

static inline void run_due_refits(foresched_predictor *predictor) {
  for (;;) {
    foresched_refit *refit;
    OK(foresched_refit_take(predictor, &refit));
    if (!refit) return;
    OK(foresched_refit_run(refit, NULL, NULL));
    OK(foresched_refit_install(predictor, refit));
    foresched_refit_free(refit);
  }
}
