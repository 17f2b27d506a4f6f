#include "base/masking/vocabulary.h"

#include <string>
#include <unordered_set>

#include "base/text.h"

namespace stoker::masking {
namespace {

// Words that are better known as passwords are left out.
constexpr std::string_view kEnglishWords = R"(
a able abort about above absent absolute abstract accept access accord account accumulate
accumulation accuracy across act action activate activation active actual adapt adapter add
addition additional address adjust advance affect after again against agent ahead algo algorithm
alias align alignment alive all alloc allocate allocation allocator allow almost alone along alpha
already also alternative although always ambiguous among amount an and annotation anomaly another
answer any anymore anything api app appear append applicable application apply appropriate
arbitrary arch architecture archive are area aren't arg argument arithmetic around array as ascii
ask assert assertion asset assign assignment associate assume async asynchronous at atom attach
attempt attention attr attribute audio aug augment augmentation authenticate authentication
authorize auto automatic automatically available average avoid await aware away axes axis back
backend background backward bad balance bar barrier base baseline basic be because become been
before begin behavior behaviour behind being belong below bench benchmark best beta better between
beyond bias big bin binary bind bit block body bool boolean bootstrap both bottom bound boundary
box branch break broadcast broken bucket buffer bug build builder built builtin bus busy but by
cache calculate call callable callback caller can can't cancel candidate cannot capability capacty
capture carry case cast catch categorical category caught cause cell center certain certificate
cfg chain change char character check checker checkpoint checksum child children choice choose
chosen chunk circular ckpt class classification classifier clean clear client clip clone close
closure cloud cluster cmd code codec coefficient collate collect collection collective color
colour column combination combine come comm comma command commit common communicate communication
communicator compare comparison compatibility compatible compilation compile compiler complete
completion complex component compose compress compression computation compute concat concatenate
concrete concurrent condition conf config configuration configure conflict connect connection
consecutive consider consistent constant constraint construct constructor consume contact contain
container content context contiguous continue control conversion convert convolution copy core
corpus correct correspond corrupt corruption could couldn't counter cover crash create creation
criterion critical crop cross current custom cut cycle daemon data database dataset date day dead
deadline deadlock debug decay decimal declare decode decoder decorator deep default define
definition degree del delay delete delimiter dense deny depend dependency deploy deprecate
deprecation derive describe description descriptor deserialize dest destination destroy detach
detail detect detection determine deterministic dev device diagonal dict dictionary did didn't die
diff differ difference different differentiable digit dir direct direction directory disable
disallow discard disconnect disk dispatch display dist distance distinct distribute distribution
divide divisible division do doc documentation does doesn't domain don't done double down download
driver drop dropout dry due dummy dump duplicate duration during dynamic each eager earlier early
edge edit effect efficient either elapse elastic else embed embedding empty enable encode encoder
encounter end endpoint engine enough enqueue ensure enter entire entity entropy entry enum
enumerate env environ environment eof eps epsilon equal equivalent err error escape especially
establish estimate etc eval evaluate evaluation even event ever exact example exceed except
exception exclude exclusive exe exec executable execute execution executor exhaust exist exit exp
expand expect experiment experimental expire explicit export expose expr expression extend
extension external extra extract factor factory fail failure fake fall fallback false far fast
fatal fault feed fetch few field file filename filesystem fill filter final find fine finetune
finish finite first fit fix flag flash flat flatten flow flush fold folder follow for forbidden
force foreign forget fork forkserver form format forward found fraction fragment fragmentation
frame framework free freeze from frozen full func function functional further fuse future gamma
gate gateway gather gave gen general generate generation generator generic get give given global
go gone good got grad gradient graph gray greater grid group grow growth guarantee guard guid had
half halt hand handle handler handshake hang happen hard hardware has hash hashable have haven't
head header heartbeat held help helper here high hint history hit hold home hook host hostname
hour how however hub id identical identifier identity idle idx if ignore illegal image imaginary
img immediate immutable impl implement implementation implicit import impossible in inactive
include incoming incompatible incomplete inconsistent incorrect increase indent indentation
independent indicate individual inf infer inference infinite infinity info information inherit
init initial initialise initialization initialize initializer inline inner inplace input insert
inside inspect install installation instance instantiate instead instruction insufficient integer
integral intend interface intermediate internal interpolate interpolation interpret interpreter
interrupt into invalid inverse invert invoke io ip is isn't issue it it's item iterable iterate
iterator its itself job join just keep kept kernel keyboard keyword kill kind know known kwarg
label lack lambda lang language large last late latency latent launch launcher layout lazy lead
leaf leak learn least leave left legacy less let level lib library like link list listen lit
literal little live load loader loc local localhost locate location lock log logger logic logical
logit long look lookup loop lose loss lost low lower machine made magic main major make malformed
manage management manager mandatory manifest manual many map mark mask master match math matrices
matrix may maybe me mean measure media medium meet mem member memory mention merge mesh message
meta metadata method metric micro middle might mini minor minute mirror mismatch miss mix mixture
mnt mode model modification modify module moment momentum monitor more most mount move msg much
multi multiple multiplication multiply multiprocessing must mutable mutate my name namespace nan
native natural near necessary need negative neither nest net network never new next nil no noise
non none nonzero nor norm normal normalization normalize not note nothing now null numeric
numerical obj object observe obtain occur odd of off official offline offload often ok old omit on
once one online only onto op open operand operate operation operator opt optim optimization
optimize optimizer option optional or order ordinal origin original os other otherwise our out
outer output outside over overflow overlap overload override overwrite own owner pack package pad
page pair parallel parallelism param parameter parent parse parser part partial participate
particular partition party patch path patience pattern pause payload peak peer pend per percent
perform performance perhaps period permission permit persistent phase physical pick pickle piece
pipe pipeline pixel place placeholder placement plain plan platform please plugin plus point
pointer policy poll pool poor pop pos position positional positive possible possibly post
potential power pre precise precision pred predict prediction prefer prefetch prefix prepare
preprocess present preserve pretrain prevent previous primary print prior priority private prob
probability probable probably problem proc proceed processor produce product prof profile profiler
program progress project promote prompt proper property protocol provide provider proxy public
pull pure push put quantization quantize query question queue quiet quit quota quote race raise
ran rand random rather ratio raw reach read readable reader readonly ready real reason receive
recent recognize recommend record recover recursion recursive recv reduce reduction ref refer
reference refuse region register registry regular reject relate relative release relevant remain
remote remove rename rendezvous repeat replace replay replica replicate repo report repository
represent representation request require requirement reserve reset reshape residual resize
resolution resolve resource respond response rest restart restore restrict result resume retain
retrieve retry return reuse reverse revision reward right role root rotate round route row rule
run runner runtime safe said same sampler sanity satisfy save saw scalar scale scaler scan scatter
schedule scheduler schema scheme scope score scratch script search section see seek seem seen
segment segmentation select selection self send sense sent sentence separate separator sequential
serial serializable serialization serialize serve server service session set setup several shall
shard share shell shift short should shouldn't show shuffle shut shutdown side sign signal silent
similar simple since single singleton singular site skip sleep slice slot slow small smooth
snapshot so sock
socket soft solve some someone something soon sort source space span sparse spawn spec special
specific specification specify speech speed split square src stable stack stage stale standard
start startup stat state statement static stay std stderr stdin stdout still stop storage store
str strategy stream strict stride string strip struct structure stuck style sub subclass submit
subprocess subscript subscriptable subset succeed success successful such sufficient suffix
suggest sum summary super supply support suppose sure swap switch symbol symbolic sync
synchronization synchronize syntax synthetic sys system tab table tag tail take taken target task
team tell temp temperature template temporary tensor term terminal terminate test text than that
the their them then there therefore these they thing third this those though thread three
threshold through throughput throw thrown thus time timer timestamp tiny title tmp to together
tokenize tokenizer tolerance too took tool top trace traceback track tracker trail train trainable
trainer transfer transform transformer translate transport transpose treat tree trial trigger true
truncate truncation trust truth try tune tuple turn twice two txt type typical unable unary
undefined under underlying unexpected unicode uniform union unique unit unknown unless unlike
unpack unsupported until up update upgrade upload upon upper uri url usage use user usr usual util
val valid validate validation value var variable variance variant vary vector verbose verification
verify very via video view violate virtual visible vision volume vs wait want warn was wasn't
watch watchdog way we weak weight well went were what when where whether which while who whole
whose why wide will window with within without won't word work workspace world would wrap wrapper
writable write writer written wrong wrote year yes yet yield you your zero)";

constexpr std::string_view kToolWords = R"(
ab accelerate adafactor adagrad adam adamw addmm addr amp apptainer arrow aten autocast autograd
avg aws bash bert bfc bmm boto bz2 c10 c10d cat cc cd chmod cifar10 cifar100 clang cnn coco conda
cosine cp cpp csrc csv ctc cublas cudnn cufft curl cusolver cusparse cv2 d2h dali dash ddp
deepspeed diffusers dlopen dns docker dp dtype dynamo echo ema expandable ffmpeg flax fsdp gan gcc
gelu gemm gil git gloo gpt grep grpc gru gz gzip h2d h5 h5py hdf5 hf hip hlo horovodrun hpu html
http https hydra ib imagenet inductor ipc ipv4 ipv6 ipython java jax jaxlib jit jnp jpeg jpg json
jsonl jupyter keras kv latin lbfgs ld lightning linalg linear linux llm lm lmdb lora lr ls lstm
lz4 makefile malloc matmul mc mel mkdir mkl ml mlflow mlp mm mmap mnist moe mp mp3 mp4 mpi mpiexec
mpirun mps mse mv nccl nd ndarray nfs nice nll nn nnodes nohup np nproc npy npz nsys numa numactl
numpy nvcc nvidia nvlink nvml omp onnx oom openai opencv pandas parquet pd peft pg pil pip
pipefail pixi png poetry posix ppo pt py pyarrow pytest pytorch ram ray rb rd rdzv relu rgb rgba
rl rm rmsprop rng rnn rocm rpc rsync s3 safetensors sbatch scipy sdpa sft sgd sh shm sigabrt
sigbus sigfpe sighup sigill sigint sigkill sigmoid sigpipe sigsegv sigterm singularity sklearn
slurm softmax sql sqlite srun ssh ssl st standalone stdbuf stoker sudo tanh tar taskset tcp tee
tensorboard tensorflow tf tfrecord th timm tls toml torch torchaudio torchrun torchvision touch tp
tpu tqdm triton udp ulimit unet unix unset urllib urllib3 urlopen uuid uv vae venv vit vram wandb
wav wb wd wds webdataset wget x86 xargs xla xml xpu yaml yml zip zlib zsh zstd)";

constexpr std::string_view kNumberedWords = R"(
arg bf bfloat block bn complex conv cpu cuda dim epoch fc float fp gpt gpu head int layer mat node
pool python rank resnet run stage step tensor tf uint utf v vgg worker)";

constexpr std::string_view kQuantityWords = R"(
batch bs byte capacity channel classes column count depth dim dimension element embd epoch errno
every feature freq frequency gb gib height hz index indices interval iter iteration kb kib len
length limit line max maximum mb mib millisecond min minimum ms num number numel offset pid port
process range rank rate row sample sec second seed seq sequence shape size status step stride tb
tib timeout tokens total version vocab warmup width worker)";

constexpr std::string_view kCredentialWords = R"(
apikey auth authorization bearer cookie cred credential credentials creds cvv dsn key login otp
pass passcode passphrase passwd password pin psk pw pwd salt secret secrets sig signature token
totp)";

using WordSet = std::unordered_set<std::string_view>;

WordSet set_of(std::initializer_list<std::string_view> lists) {
  WordSet set;
  for (const std::string_view list : lists) {
    for (const std::string_view word : words(list)) set.insert(word);
  }
  return set;
}

bool has_inflection(const WordSet& set, std::string_view word) {
  constexpr std::size_t kShortestStem = 3;
  if (set.contains(word)) return true;
  for (const std::string_view ending : {"s", "es", "ed", "ing", "ly", "er", "est", "able", "'s"}) {
    if (!word.ends_with(ending) || word.size() < ending.size() + 2) continue;
    const std::string stem(word.substr(0, word.size() - ending.size()));
    const std::string shorter = stem.substr(0, stem.size() - 1);
    if ((set.contains(stem) && (stem.size() >= kShortestStem || ending == "s")) ||
        (ending != "s" && set.contains(stem + "e")) ||
        (stem.size() < kShortestStem ? false
         : stem.back() == 'i'        ? set.contains(shorter + "y")
                                     : stem.back() == shorter.back() && set.contains(shorter)))
      return true;
  }
  return false;
}

}  // namespace

bool is_common_word(std::string_view word) {
  constexpr std::size_t kShortestRoot = 4;
  static const WordSet all =
      set_of({kEnglishWords, kToolWords, kNumberedWords, kQuantityWords, kCredentialWords});
  for (const std::string_view prefix : {"un", "re", "pre", "non", "sub", "mis", "de", "data"}) {
    if (word.starts_with(prefix) && word.size() >= prefix.size() + kShortestRoot &&
        has_inflection(all, word.substr(prefix.size())))
      return true;
  }
  return has_inflection(all, word);
}

bool takes_a_number(std::string_view word) {
  static const WordSet numbered = set_of({kNumberedWords});
  return numbered.contains(word);
}

bool is_quantity_word(std::string_view word) {
  static const WordSet quantities = set_of({kQuantityWords});
  return quantities.contains(word) ||
         (word.ends_with('s') && quantities.contains(word.substr(0, word.size() - 1)));
}

bool is_credential_word(std::string_view word) {
  static const WordSet credentials = set_of({kCredentialWords});
  return credentials.contains(word) || word.ends_with("password") || word.ends_with("token");
}

}  // namespace stoker::masking
