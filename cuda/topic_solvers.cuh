// The last step of an update, where the two solvers differ.
#ifndef TM_CUDA_TOPIC_SOLVERS_CUH
#define TM_CUDA_TOPIC_SOLVERS_CUH

#include "topic.cuh"

namespace gpu::topic
{

struct Update {
    TmPanel factor;
    const float *gram;     // of the fixed factor
    const float *products; // V·fixed
    const float *fitted;   // factor·gram
    TmMovement *movements; // one for each of solver_blocks, or null
};

unsigned solver_blocks(const TmPanel &factor);
void run_solver(TmRule rule, const Update &update);

} // namespace gpu::topic

#endif
