using System.Globalization;
using System.Threading;

/// <summary>Logs a dot that moves 1.5 units in each of 50 frames, in a locale that has decimal commas.</summary>
static class Line
{
    static void Main(string[] arguments)
    {
        CultureInfo.CurrentCulture = new CultureInfo("de-DE");
        using (var log = new MovementLog(arguments[0]))
        {
            for (var frame = 0; frame < 50; frame++)
            {
                log.BeginFrame();
                log.Add("dot", 1.5f * frame, 0, 0);
                Thread.Sleep(10);
            }
        }
    }
}
