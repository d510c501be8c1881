import { type Address, type Deployment, reasonFor, serverOptions } from './address.js';
import { SingleConnection } from './connection.js';
import { coalesced } from './promises.js';
import { clusterView, sentinelView, type View } from './views.js';

const SILENCE_MS = 2_000;

/** A sentinel or cluster node that can be asked where the primaries are. */
export class Observer {
  private redis: SingleConnection | undefined;
  private asking: Promise<View> | undefined;

  /** `responsive` says whether it is worth waiting for. Each answer or failure updates that. */
  constructor(
    private readonly target: Deployment,
    private readonly address: Address,
    public responsive: boolean,
  ) {}

  /** What it believes now. */
  readonly ask = coalesced(async () => {
    if (!this.redis || this.redis.status === 'end') this.redis = this.connect();
    const { redis, target } = this;
    try {
      const view = await (target.sentinels ? sentinelView(redis, target.sentinelName!) : clusterView(redis));
      this.responsive = true;
      return view;
    } catch (error) {
      if (this.redis === redis) this.responsive = false;
      throw await reasonFor(redis.firstError ?? error, target, this.address);
    }
  });

  /** Like `ask`, but shares a question that is already waiting, so that none pile up on a silent server. */
  probe(): Promise<View> {
    return (this.asking ??= this.ask().finally(() => (this.asking = undefined)));
  }

  disconnect(): void {
    this.redis?.close();
    this.redis = undefined;
  }

  private connect(): SingleConnection {
    const { sentinels, sentinelUsername, sentinelPassword } = this.target;
    const server = serverOptions(this.target, this.address);
    return new SingleConnection({
      ...server,
      // A sentinel that needs no password accepts any for its default user.
      ...(sentinels && { username: sentinelUsername, password: sentinelPassword ?? server.password }),
      socketTimeout: SILENCE_MS,
    });
  }
}
