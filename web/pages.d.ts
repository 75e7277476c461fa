// The rows that the pages read, as the API gives them. Times are RFC 3339.

type Count = number | null;

declare const preactHooks: typeof import("preact/hooks");

/** Anything that a page can hold. */
type Child = import("preact").ComponentChildren;

/** In Unix seconds. */
interface TimeRange {
  start: number;
  end: number;
}

/** A stretch of which less is known. Share is the part of the pools or scopes that it bears on, if not all. */
interface Shade extends TimeRange {
  kind: "gap" | "assumed" | "lapsed" | "unheard";
  share?: number;
}

/** What the charts of one page have in common. */
interface Frame {
  range: TimeRange;
  shades: Shade[];
  /** How the legend names a step, if not by its time in UTC. */
  steps?: { label: string; nameAt: (unixSeconds: number) => string };
}

/** Shows the part of a page that is there, while slower questions are under way. */
type Preview = (content: Child[]) => void;

interface PoolName {
  system: string;
  account: string | null;
  pool: string;
}

/** A pool, or with no pool a whole scope. */
interface Subject {
  system: string | null;
  account: string | null;
  pool: string | null;
}

interface PoolsRow extends PoolName {
  first_event_at: string | null;
  last_seen_at: string | null;
  vm_size: string | null;
  size: Count;
  last_size: Count;
  target: Count;
  unit: string | null;
  size_kind: string;
  status: string | null;
  resizes: number;
  details: Record<string, string | number | boolean> | null;
  chart: Count[];
  formula: string | null;
}

interface StateRow extends PoolName {
  used: Count;
  min: Count;
  max: Count;
}

interface Span {
  since: string;
  until: string | null;
}

/** A change has the size itself; a bucket has the greatest values too. */
interface SizesRow extends PoolName, Span {
  size: Count;
  last_size?: Count;
  dedicated: Count;
  spot: Count;
  target: Count;
  used: Count;
  status: string | null;
  size_kind: string;
  min: Count;
  max: Count;
  max_dedicated?: Count;
  max_spot?: Count;
  max_target?: Count;
}

interface TotalsRow extends Span {
  unit: string | null;
  min: Count;
  max: Count;
  max_target: Count;
  size: Count;
  target: Count;
  pools: number;
  assumed_pools: number;
  lapsed_pools: number;
}

type NodeState = "running" | "idle" | "preparing" | "leaving" | "preempted" | "unusable" | "other";

interface NodesRow extends PoolName, Record<NodeState, Count> {
  at: string;
}

interface ResizesRow extends PoolName {
  started_at: string | null;
  ended_at: string | null;
  duration_ms: Count;
  ready_ms: Count;
  outcome: string;
  direction: string | null;
  from: Count;
  target: Count;
  to: Count;
  shortfall: Count;
  error_code: string | null;
  message: string | null;
  start_event: Count;
  complete_event: Count;
}

interface DurationsRow {
  direction: string | null;
  count: number;
  failed: number;
  p50_ms: Count;
  p95_ms: Count;
  max_ms: Count;
}

type Period = "day" | "week" | "month";

type Measure = "node_hours" | "cost";

/** The column of a grouping. */
type UsageKey = keyof PoolName | Period | "job" | "priority" | "subscription" | "region" | "vm_family" | "vm_size" | `label_${string}`;

interface UsageRow extends UsageAmounts, Partial<Record<UsageKey, string | null>> {
  unit: string | null;
  currency?: string | null;
  unpriced_reason?: string | null;
}

interface UsageAmounts {
  node_hours: Count;
  node_hours_low: Count;
  node_hours_high: Count;
  assumed_hours: Count;
  lapsed_hours: Count;
  covered: Count;
  spot_hours: Count;
  idle_hours: Count;
  short_hours: Count;
  peak: Count;
  cost?: Count;
  cost_low?: Count;
  cost_high?: Count;
  idle_cost?: Count;
  unpriced_hours?: Count;
  list_cost?: Count;
  backdated_cost?: Count;
  utilization: Count;
}

interface DemandRow extends Span {
  waiting: Count;
  waiting_max: Count;
  running: Count;
  busy_slots: Count;
  slots: Count;
  unconfirmed: Count;
}

interface JobsRow {
  job: string | null;
  first_at: string | null;
  tasks: number;
  failed: number;
  unended: number;
  slot_hours: Count;
  wait_p95_ms: Count;
  cost?: Count;
  currency?: string | null;
  unpriced_hours?: Count;
}

type Scenario = "actual" | "current" | "candidate";

interface ReplayRow extends PoolName, Span {
  scenario: Scenario;
  node_hours: number;
  idle_hours: number;
  cost?: Count;
  currency?: string | null;
  resizes: number;
  wait_mean_ms: Count;
  wait_p95_ms: Count;
  unstarted: number;
  requeued: number;
  terminated: number;
  failed_evaluations: number;
  model_error: number;
  formula: string | null;
}

interface ReplayStepRow extends Span {
  scenario: Scenario;
  size: Count;
  waiting: Count;
}

interface AdviseRow extends ReplayRow {
  saving: number;
  within_max_wait: boolean | null;
  summary: string | null;
}

interface FindingsRow extends Subject {
  kind: string;
  severity: string;
  since: string | null;
  until: string | null;
  message: string;
  next: string;
  id: string;
  acknowledged_at: string | null;
  acknowledged_for: string | null;
  events: number[];
}

interface ExplainRow extends PoolName {
  topic: string;
  statement: string;
  events: number[];
}

interface EventsRow extends Subject {
  position: number;
  at: string | null;
  recorded_at: string;
  kind: string;
  source: string | null;
  line: Count;
  import: number;
  record: string;
}

interface CoverageRow extends Span {
  system: string;
  account: string | null;
  feed: string;
  status: string;
  duration_ms: Count;
  last_heard_at: string | null;
  error: string | null;
}

interface CoverageStepRow extends Span {
  scopes: number;
  scopes_in_gap: number;
}

interface Counts {
  accepted: number;
  duplicates: number;
  skipped: number;
  rejected: number;
}

interface ImportsRow extends Counts {
  import: number;
  recorded_at: string;
  source: string;
  options: string | null;
  retracted_at: string | null;
  reason: string | null;
}

interface Notice {
  source: string;
  line?: Count;
  cause: string;
}

interface RejectionsRow extends Notice {
  import: number;
  retracted_at: string | null;
}

interface Retraction {
  withdrawn: number;
  kept: number;
}

interface Summary extends Counts {
  import: number;
  warnings?: Notice[];
  rejections?: Notice[];
  partial?: Notice[];
}

interface Tables {
  pools: PoolsRow;
  state: StateRow;
  sizes: SizesRow;
  assumptions: PoolName & Span;
  totals: TotalsRow;
  nodes: NodesRow;
  resizes: ResizesRow;
  durations: DurationsRow;
  usage: UsageRow;
  demand: DemandRow;
  jobs: JobsRow;
  /** It has the first columns without a step, and the second with one. */
  replay: ReplayRow & ReplayStepRow;
  /** So does this. */
  coverage: CoverageRow & CoverageStepRow;
  advise: AdviseRow;
  findings: FindingsRow;
  explain: ExplainRow;
  events: EventsRow;
  imports: ImportsRow;
  rejections: RejectionsRow;
}

type Params = Record<string, string | number | null | undefined>;

interface Page<Row> {
  rows: Row[];
  next: string | null;
  total?: number;
  notes?: string[];
  /** The request, from which the downloads are made. */
  table: string;
  params: Params;
}

interface SourceStatus {
  name: string;
  lag_seconds: number;
  backlog?: number;
  last_read_at?: string;
  last_error?: string;
  last_error_at?: string;
  failing: boolean;
}

interface Status {
  started_at: string;
  now: string;
  /** The times of the view, as the server reads them. */
  from?: string;
  at?: string;
  /** Set by the pages while the server is away. */
  stale?: boolean;
  position: number;
  rows: number;
  newest_at?: string;
  priced: boolean;
  can_write: boolean;
  guarded: boolean;
  damage?: string;
  sources?: SourceStatus[];
}
