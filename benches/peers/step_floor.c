// One exact 3-layer LightGCN step with the BPR loss and Adam, with nothing around it: a measure of
// what the processor allows. Reads `user item item ...` lines and prints the best of 40 steps.
//
//     cc -O3 -march=native -ffast-math -fopenmp step_floor.c -o floor -lm
//     gzip -dc train.txt.gz | ./floor
//
// With A the normalised adjacency, the embeddings are (1 + A + A^2 + A^3) X / 4. A is symmetric,
// so the same polynomial carries the gradient back. The loss reads only the batch's nodes, which
// makes the last product forward and the first product backward small.

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The processor's own vector width: compilers keep wider vectors in memory.
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#elif defined(__AVX__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

enum { DIM = 64, BATCH = 2048, PICKS = 3 * BATCH, STEPS = 40, PARTS = DIM * 4 / VECTOR_BYTES };
static const float LAYER_WEIGHT = 0.25f, L2 = 1e-4f;
static const float RATE = 1e-3f, BETA1 = 0.9f, BETA2 = 0.999f, EPSILON = 1e-8f;

typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

typedef union {
    Vector part[PARTS];
    float at[DIM];
} Embedding;

typedef struct {
    int from, to;
} Edge;

// Users are the first nodes. Edges are sorted and run both ways, so the first half starts at users.
typedef struct {
    int users, nodes, entries;
    Edge *edges;
    int *offset, *neighbour;
    float *weight;
} Graph;

// A node picked several times has one slot, so its row is computed once.
typedef struct {
    int slots;
    int *slot_of;     // by node; -1 outside the batch
    int pick[PICKS];  // slots: user, liked item, other item, user, ...
    int node[PICKS], uses[PICKS];
    Embedding output[PICKS], gradient[PICKS];
} Batch;

typedef struct {
    Embedding *table, *mean, *variance, *ping, *pong;
} Model;

static void fail(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

static void *zeroed(size_t count, size_t size) {
    void *memory;
    if (posix_memalign(&memory, 64, count * size)) fail("out of memory");
    return memset(memory, 0, count * size);
}

static int compare_edges(const void *left, const void *right) {
    const Edge *a = left, *b = right;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

// Leaves room after the pairs for their reverses.
static Edge *read_pairs(int *count) {
    Edge *pairs = NULL;
    char *line = NULL, *cursor, *end;
    size_t line_size = 0;
    int room = 0;
    *count = 0;
    while (getline(&line, &line_size, stdin) != -1) {
        int user = strtol(line, &cursor, 10);
        for (int item; item = strtol(cursor, &end, 10), end != cursor; cursor = end) {
            if (user < 0 || item < 0) fail("ids must count from zero");
            if (*count == room) {
                room = 2 * room + 1024;
                if (!(pairs = realloc(pairs, 2 * sizeof(Edge) * room))) fail("out of memory");
            }
            pairs[(*count)++] = (Edge){user, item};
        }
    }
    free(line);
    if (!*count) fail("expected `user item item ...` lines on standard input");
    return pairs;
}

static Graph read_graph(void) {
    int pairs;
    Graph g = {.edges = read_pairs(&pairs)};
    g.entries = 2 * pairs;
    for (int e = 0; e < pairs; e++)
        if (g.edges[e].from >= g.users) g.users = g.edges[e].from + 1;
    for (int e = 0; e < pairs; e++) {
        int item = g.edges[e].to += g.users;
        g.edges[pairs + e] = (Edge){item, g.edges[e].from};
        if (item >= g.nodes) g.nodes = item + 1;
    }
    qsort(g.edges, g.entries, sizeof(Edge), compare_edges);

    g.offset = zeroed(g.nodes + 1, sizeof(int));
    g.neighbour = zeroed(g.entries, sizeof(int));
    g.weight = zeroed(g.entries, sizeof(float));
    for (int e = 0; e < g.entries; e++) g.offset[g.edges[e].from + 1]++;
    for (int node = 0; node < g.nodes; node++) g.offset[node + 1] += g.offset[node];
    for (int e = 0; e < g.entries; e++) {
        const int *from = g.offset + g.edges[e].from, *to = g.offset + g.edges[e].to;
        g.neighbour[e] = g.edges[e].to;
        g.weight[e] = pow((double)(from[1] - from[0]) * (to[1] - to[0]), -0.5);
    }
    return g;
}

static inline void add_scaled(Embedding *sum, float scale, const Embedding *term) {
#pragma GCC unroll 16
    for (int p = 0; p < PARTS; p++) sum->part[p] += scale * term->part[p];
}

// Sets `row` to one row of A times `input`, summed in registers.
static inline void gather(const Graph *g, int node, const Embedding *input, Embedding *row) {
    Vector sum[PARTS] = {0};
    for (int e = g->offset[node]; e < g->offset[node + 1]; e++) {
        const Vector *term = input[g->neighbour[e]].part;
#pragma GCC unroll 16
        for (int p = 0; p < PARTS; p++) sum[p] += g->weight[e] * term[p];
    }
#pragma GCC unroll 16
    for (int p = 0; p < PARTS; p++) row->part[p] = sum[p];
}

static void propagate(const Graph *g, const Embedding *input, Embedding *output) {
#pragma omp parallel for schedule(dynamic, 128)
    for (int node = 0; node < g->nodes; node++) gather(g, node, input, &output[node]);
}

static int claim_slot(Batch *batch, int node) {
    if (batch->slot_of[node] < 0) {
        int slot = batch->slot_of[node] = batch->slots++;
        batch->node[slot] = node;
        batch->uses[slot] = 0;
    }
    batch->uses[batch->slot_of[node]]++;
    return batch->slot_of[node];
}

static void sample(const Graph *g, Batch *batch) {
    while (batch->slots) batch->slot_of[batch->node[--batch->slots]] = -1;
    for (int *pick = batch->pick; pick < batch->pick + PICKS; pick += 3) {
        Edge liked = g->edges[random() % (g->entries / 2)];
        pick[0] = claim_slot(batch, liked.from);
        pick[1] = claim_slot(batch, liked.to);
        pick[2] = claim_slot(batch, g->users + random() % (g->nodes - g->users));
    }
}

static void forward(const Graph *g, Model *model, Batch *batch) {
    propagate(g, model->table, model->ping);
    propagate(g, model->ping, model->pong);
#pragma omp parallel for schedule(dynamic, 16)
    for (int slot = 0; slot < batch->slots; slot++) {
        int node = batch->node[slot];
        Embedding third;
        gather(g, node, model->pong, &third);
        for (int p = 0; p < PARTS; p++) {
            Vector early = model->table[node].part[p] + model->ping[node].part[p];
            Vector late = model->pong[node].part[p] + third.part[p];
            batch->output[slot].part[p] = LAYER_WEIGHT * (early + late);
        }
        batch->gradient[slot] = (Embedding){0};
    }
}

// The gradient of the mean BPR loss with respect to any one layer.
static void differentiate_loss(Batch *batch) {
    for (const int *pick = batch->pick; pick < batch->pick + PICKS; pick += 3) {
        const Embedding *user = &batch->output[pick[0]];
        Embedding preference = batch->output[pick[1]];
        add_scaled(&preference, -1, &batch->output[pick[2]]);
        float margin = 0;
        for (int d = 0; d < DIM; d++) margin += user->at[d] * preference.at[d];
        float pull = LAYER_WEIGHT / (BATCH * (1 + expf(margin)));
        add_scaled(&batch->gradient[pick[0]], -pull, &preference);
        add_scaled(&batch->gradient[pick[1]], -pull, user);
        add_scaled(&batch->gradient[pick[2]], pull, user);
    }
}

// The first entry of `node` whose neighbour is at least `least`.
static int first_entry(const Graph *g, int node, int least) {
    int low = g->offset[node], high = g->offset[node + 1];
    if (low == high || g->neighbour[low] >= least) return low;
    if (g->neighbour[high - 1] < least) return high;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (g->neighbour[middle] < least) low = middle + 1;
        else high = middle;
    }
    return low;
}

// Where a thread's range of nodes starts, if all ranges hold about as many entries.
static int range_start(const Graph *g, long thread, int threads) {
    if (thread == 0) return 0;
    return thread == threads ? g->nodes : g->edges[g->entries * thread / threads].from;
}

// Sets `output` to (1 + A) times the batch's gradient. Threads write disjoint ranges: no atomics.
static void scatter(const Graph *g, const Batch *batch, Embedding *output) {
#pragma omp parallel
    {
        int thread = omp_get_thread_num(), threads = omp_get_num_threads();
        int low = range_start(g, thread, threads), high = range_start(g, thread + 1, threads);
        memset(output + low, 0, (high - low) * sizeof(Embedding));
        for (int slot = 0; slot < batch->slots; slot++) {
            int node = batch->node[slot], end = first_entry(g, node, high);
            const Embedding gradient = batch->gradient[slot];
            if (low <= node && node < high) add_scaled(&output[node], 1, &gradient);
            for (int e = first_entry(g, node, low); e < end; e++)
                add_scaled(&output[g->neighbour[e]], g->weight[e], &gradient);
        }
    }
}

static void backward(const Graph *g, Model *model, const Batch *batch) {
    scatter(g, batch, model->ping);
    propagate(g, model->ping, model->pong);
    for (int slot = 0; slot < batch->slots; slot++)
        add_scaled(&model->pong[batch->node[slot]], 1, &batch->gradient[slot]);
    propagate(g, model->pong, model->ping);
    for (int slot = 0; slot < batch->slots; slot++) {
        int node = batch->node[slot];
        add_scaled(&model->ping[node], 1, &batch->gradient[slot]);
        add_scaled(&model->ping[node], L2 / BATCH * batch->uses[slot], &model->table[node]);
    }
}

// Adam, on the gradient that `backward` left in `ping`.
static void update(const Graph *g, Model *model, int step) {
    float rate = RATE / (1 - powf(BETA1, step)), unbias = 1 / (1 - powf(BETA2, step));
#pragma omp parallel for
    for (int node = 0; node < g->nodes; node++) {
        float *value = model->table[node].at, *gradient = model->ping[node].at;
        float *mean = model->mean[node].at, *variance = model->variance[node].at;
#pragma omp simd
        for (int d = 0; d < DIM; d++) {
            mean[d] += (1 - BETA1) * (gradient[d] - mean[d]);
            variance[d] += (1 - BETA2) * (gradient[d] * gradient[d] - variance[d]);
            value[d] -= rate * mean[d] / (sqrtf(variance[d] * unbias) + EPSILON);
        }
    }
}

static Model new_model(int nodes) {
    Embedding *tables[5];
    for (int t = 0; t < 5; t++) tables[t] = zeroed(nodes, sizeof(Embedding));
    for (int node = 0; node < nodes; node++)
        for (int d = 0; d < DIM; d++) tables[0][node].at[d] = (random() % 2001 - 1000) * 1e-4f;
    return (Model){tables[0], tables[1], tables[2], tables[3], tables[4]};
}

int main(void) {
    Graph graph = read_graph();
    Model model = new_model(graph.nodes);
    Batch *batch = zeroed(1, sizeof(Batch));
    batch->slot_of = zeroed(graph.nodes, sizeof(int));
    memset(batch->slot_of, -1, graph.nodes * sizeof(int));

    double best = 0;
    for (int step = 1; step <= STEPS; step++) {
        double started = omp_get_wtime();
        sample(&graph, batch);
        forward(&graph, &model, batch);
        differentiate_loss(batch);
        backward(&graph, &model, batch);
        update(&graph, &model, step);
        double seconds = omp_get_wtime() - started;
        if (step == 1 || seconds < best) best = seconds;
    }
    // Printing a weight keeps the compiler from dropping the work.
    printf("step %.3f ms, best of %d; first weight %g\n", best * 1e3, STEPS, model.table->at[0]);
    return 0;
}
