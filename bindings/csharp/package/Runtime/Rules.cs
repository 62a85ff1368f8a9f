#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Plugsync
{
    /// <summary>
    /// Advances a world by one tick. It is called on the game's own threads, never on two at once, for any tick in any
    /// order. So it must depend only on its argument, and must call neither plugsync nor the engine.
    /// </summary>
    public delegate void Rules<TWorld, TData, TEvent>(Step<TWorld, TData, TEvent> step)
        where TWorld : unmanaged where TData : unmanaged where TEvent : unmanaged;

    /// <summary>One tick's world, for the rules to change.</summary>
    /// <typeparam name="TWorld">What is in no entity. It starts as zeros.</typeparam>
    /// <typeparam name="TData">An entity's further data.</typeparam>
    /// <typeparam name="TEvent">What the rules report.</typeparam>
    public readonly unsafe ref struct Step<TWorld, TData, TEvent>
        where TWorld : unmanaged where TData : unmanaged where TEvent : unmanaged
    {
        readonly Native.Step* step;
        readonly int players;

        internal Step(Native.Step* step, int players)
        {
            this.step = step;
            this.players = players;
        }

        /// <summary>The tick that is being run.</summary>
        public ulong Tick => step->Tick;
        /// <summary>Each player's input, by number.</summary>
        public ReadOnlySpan<PlayerInput> Inputs => new(step->Inputs, players);
        /// <summary>Who is playing, has joined, or has left.</summary>
        public ReadOnlySpan<Presence> Players => new(step->Players, players);
        /// <summary>What is in no entity.</summary>
        public ref TWorld World => ref *(TWorld*)step->World;
        /// <summary>The entities, at first in the order of their ids.</summary>
        public Span<Entity> Entities => new(step->Entities, step->EntityCount);
        /// <summary>Each entity's further data.</summary>
        public Span<TData> Data => new(step->EntityData, step->EntityCount);

        /// <summary>Adds an entity with a new id at the end, and returns its index.</summary>
        public int Spawn(Entity entity, TData data = default)
        {
            if (step->EntityCount == step->MaxEntities) throw new PlugsyncException("the world is full; raise Config.MaxEntities");
            var index = step->EntityCount++;
            entity.Id = step->NextId++;
            Entities[index] = entity;
            Data[index] = data;
            return index;
        }

        /// <summary>Removes an entity. The last one takes its index.</summary>
        public void Despawn(int index)
        {
            Entities[index] = Entities[step->EntityCount - 1];
            Data[index] = Data[step->EntityCount - 1];
            step->EntityCount--;
        }

        /// <summary>Reports an event to every player.</summary>
        public void Emit(TEvent value)
        {
            if (step->EventCount == step->MaxEvents) throw new PlugsyncException($"a tick may emit {step->MaxEvents} events");
            ((TEvent*)step->Events)[step->EventCount++] = value;
        }
    }

    /// <summary>Calls the rules for the library. IL2CPP can call back only a static method of a class that is not generic.</summary>
    internal abstract class RulesCaller : IDisposable
    {
        // The delegate must outlive every native call through its pointer.
        static readonly Native.StepFn Delegate = Call;
        protected static readonly IntPtr Pointer = Marshal.GetFunctionPointerForDelegate(Delegate);
        GCHandle self;

        protected RulesCaller() => self = GCHandle.Alloc(this);

        /// <summary>What the rules have thrown. No exception may pass through native code.</summary>
        public Exception? Thrown { get; private set; }
        protected IntPtr Context => GCHandle.ToIntPtr(self);

        protected abstract void Run(IntPtr step);

        [MonoPInvokeCallback(typeof(Native.StepFn))]
        static int Call(IntPtr context, IntPtr step)
        {
            var caller = (RulesCaller)GCHandle.FromIntPtr(context).Target;
            try
            {
                caller.Run(step);
                return 0;
            }
            catch (Exception thrown)
            {
                caller.Thrown = thrown;
                return 1;
            }
        }

        public void Dispose()
        {
            if (self.IsAllocated) self.Free();
        }
    }

    internal sealed unsafe class RulesCaller<TWorld, TData, TEvent> : RulesCaller
        where TWorld : unmanaged where TData : unmanaged where TEvent : unmanaged
    {
        readonly Rules<TWorld, TData, TEvent>? rules;
        public Native.Config Config;

        public RulesCaller(Config config, Rules<TWorld, TData, TEvent>? rules)
        {
            this.rules = rules;
            Config = new Native.Config
            {
                Name = config.Name,
                Kinds = string.Join(",", config.Kinds),
                Step = rules == null ? IntPtr.Zero : Pointer,
                Context = Context,
                TickHz = config.TickHz,
                Players = config.Players,
                MaxEntities = config.MaxEntities,
                EntitySize = sizeof(TData),
                WorldSize = sizeof(TWorld),
                EventSize = sizeof(TEvent),
            };
        }

        protected override void Run(IntPtr step) => rules!(new((Native.Step*)step, Config.Players));

        /// <summary>Checks the result of opening a game or a test net, and lets go of the rules if that has failed.</summary>
        public void CheckOpened(int result)
        {
            if (result != 0) Dispose();
            Native.Check(result);
        }
    }
}
