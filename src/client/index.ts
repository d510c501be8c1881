export type { CommandInput, CommandType, Reason, Step, StepType } from '../contract/commands.js';
export type { DryEvent, DryRun, Effects } from '../contract/dry-run.js';
export { type ErrorCode, StockadeError } from '../contract/errors.js';
export type { EventPage, EventType, Journalled, OrderEvent, ShopEvent } from '../contract/events.js';
export type {
  EventMatching,
  EventPattern,
  Handler,
  HandlerContext,
  HandlerFunction,
  HandlerOptions,
} from '../contract/handlers.js';
export { handlerQueueName } from '../contract/handlers.js';
export { limits } from '../contract/limits.js';
export { queueName } from '../contract/names.js';
export type { Page, PageOf, QueryInput, ReadName, View } from '../contract/reads.js';
export type {
  Accepted,
  Decided,
  Failure,
  KeptResult,
  Outcome,
  RecordedResult,
  Rejected,
  Result,
  Unrecorded,
} from '../contract/results.js';
export type * from '../contract/subjects/index.js';
export type { Metadata } from '../contract/values.js';
export type { PluginStep, PluginType } from '../contract/plugins.js';
export type { Plugin, PluginDryRuns, PluginEvent, PluginMethods, PluginResult } from '../plugin/types.js';
export { connect, type ConnectOptions, createClient } from './connect.js';
export type * from './methods.js';
export { ShopClient } from './shop-client.js';
